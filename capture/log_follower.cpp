#include "capture/log_follower.h"

#include <poll.h>
#include <unistd.h>

#include <array>

#include "base/process.h"
#include "base/text.h"
#include "base/time_stamp.h"
#include "bundle/log_lines.h"

namespace tvtriage {
namespace {

constexpr int kPollMilliseconds = 50;
// How long to keep reading after the run ends, in seconds. `tail -F` may poll only once a second.
constexpr double kLeastLinger = 1.2;
constexpr double kQuiet = 0.3;
constexpr double kLongestLinger = 3;
constexpr double kFirstPause = 0.5;
constexpr double kLongestPause = 8;

}  // namespace

RemoteLog RemoteLog::parse(std::string_view text) {
  const std::size_t equals = text.find('=');
  const std::string_view name = text.substr(0, equals);
  if (equals == std::string_view::npos || source_name(name) != name ||
      trim(text.substr(equals + 1)).empty()) {
    throw Error(
        "--remote-log {}: expected NAME=COMMAND, as in phone='adb logcat', with a NAME of "
        "letters, digits, '.', '-' and '_'",
        shell_quote(clip(text, 60)));
  }
  return {std::string(name), std::string(text.substr(equals + 1))};
}

LogFollower::LogFollower(const Spool& spool, RemoteLog log, Notify notify)
    : log_(std::move(log)),
      notify_(std::move(notify)),
      sink_(spool, log_.name),
      thread_([this] { follow(); }) {}

LogFollower::~LogFollower() {
  wind_down();
  thread_.join();
}

void LogFollower::wind_down() {
  if (run_ended_ == 0) run_ended_ = seconds_since_1970();
}

bool LogFollower::is_over(double last_output) const {
  if (run_ended_ == 0) return false;
  const double now = seconds_since_1970();
  const double lingered = std::abs(now - run_ended_);
  return lingered > kLongestLinger || (lingered > kLeastLinger && now - last_output > kQuiet);
}

void LogFollower::follow_once() {
  const TempDir scratch;
  auto [reader, writer] = make_pipe();
  ContainedProcess process({.words = {"/bin/sh", "-c", log_.command},
                            .descriptors = {{1, writer.get()}, {2, writer.get()}}},
                           scratch);
  writer.close();
  sink_.restart();
  std::array<char, 64 * kKiB> buffer{};
  std::optional<ExitStatus> status;
  pollfd output{.fd = reader.get(), .events = POLLIN};
  for (double last_output = 0; !status && !is_over(last_output);) {
    if (::poll(&output, 1, kPollMilliseconds) <= 0) {
      status = process.wait(Deadline(0));
    } else if (const ssize_t count = ::read(reader.get(), buffer.data(), buffer.size());
               count > 0) {
      sink_.add({buffer.data(), static_cast<std::size_t>(count)});
      last_output = seconds_since_1970();
    } else {
      output.fd = -1;
    }
  }
  sink_.end_line();
  if (!status || status->ok() || std::exchange(has_warned_, true)) return;
  const std::string words = clip(sink_.last_line(), 200);
  notify_(fmt::format("the command of the log '{}' {}{}; starting it again", log_.name,
                      describe(process_end_of(*status)), words.empty() ? "" : " after: " + words));
}

// If the command is not running when the run ends, it is started once more to fetch missed lines.
void LogFollower::follow() {
  double pause = kFirstPause;
  for (bool is_last = false; !is_last && !is_over(0);) {
    is_last = run_ended_ != 0;
    const Deadline lasted(kLongestPause);
    try {
      follow_once();
    } catch (const std::exception& error) {
      if (!std::exchange(has_warned_, true))
        notify_(fmt::format("cannot follow the log '{}': {}", log_.name, error.what()));
    }
    pause = lasted.passed() ? kFirstPause : std::min(2 * pause, kLongestPause);
    for (const Deadline wait(pause / 2); !wait.passed() && run_ended_ == 0;)
      ::poll(nullptr, 0, kPollMilliseconds);
  }
}

}  // namespace tvtriage
