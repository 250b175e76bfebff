#include "cli/progress_bar.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "cli/terminal.h"

namespace tvtriage::cli {
namespace {

using Clock = std::chrono::steady_clock;
constexpr std::chrono::milliseconds kInterval(250);
constexpr std::uint64_t kWidth = 30;
constexpr std::uint64_t kMegabyte = 1000000;

}  // namespace

ProgressBar::ProgressBar()
    : next_drawing_(Clock::now() + kInterval), on_terminal_(::isatty(STDERR_FILENO) == 1) {}

ProgressBar::~ProgressBar() {
  if (drawn_width_ > 0) print_aside("\r" + std::string(drawn_width_, ' ') + "\r");
}

void ProgressBar::update(std::uint64_t bytes, std::uint64_t total) {
  // Less than a megabyte is slow only when someone is pasting it.
  if (!on_terminal_ || bytes < kMegabyte || Clock::now() < next_drawing_) return;
  next_drawing_ = Clock::now() + kInterval;
  std::string text = fmt::format("Read {} MB", bytes / kMegabyte);
  if (total > 0) {
    const std::string done(std::min(bytes, total) * kWidth / total, '#');
    text = fmt::format("[{:<{}}] {} of {} MB", done, kWidth, text, total / kMegabyte);
  }
  drawn_width_ = text.size();
  print_aside("\r" + text);
}

}  // namespace tvtriage::cli
