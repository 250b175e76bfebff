#include "cli/progress_bar.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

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

void ProgressBar::erase() {
  if (drawn_width_ > 0) print_aside("\r" + std::string(std::exchange(drawn_width_, 0), ' ') + "\r");
}

void ProgressBar::draw(std::string_view text, std::uint64_t done, std::uint64_t total) {
  const std::string filled(total == 0 ? 0 : std::min(done, total) * kWidth / total, '#');
  const std::string line =
      total == 0 ? std::string(text) : fmt::format("[{:<{}}] {}", filled, kWidth, text);
  drawn_width_ = line.size();
  print_aside("\r" + line);
}

void ProgressBar::update(std::uint64_t bytes, std::uint64_t total) {
  // Less than a megabyte is slow only when someone is pasting it.
  if (!on_terminal_ || bytes < kMegabyte || Clock::now() < next_drawing_) return;
  next_drawing_ = Clock::now() + kInterval;
  const std::string whole = total == 0 ? "" : fmt::format(" of {} MB", total / kMegabyte);
  draw(fmt::format("Read {} MB{}", bytes / kMegabyte, whole), bytes, total);
}

void ProgressBar::say(std::string_view text) {
  erase();
  if (on_terminal_) draw(text, 0, 0);
}

void ProgressBar::count(std::uint64_t done, std::uint64_t total, std::string_view verb) {
  if (on_terminal_) draw(fmt::format("{} {} of {}", verb, done, total), done, total);
}

}  // namespace tvtriage::cli
