#include "capture/log_sink.h"

#include "base/text.h"
#include "base/time_stamp.h"
#include "bundle/log_lines.h"

namespace tvtriage {

void LogSink::add(std::string_view bytes) {
  unfinished_ += bytes;
  const std::size_t whole =
      unfinished_.size() > 64 * kMaxLogLine ? unfinished_.size() : unfinished_.rfind('\n') + 1;
  const double now = seconds_since_1970();
  constexpr double kBurstSeconds = 0.5;
  if (whole > 0 && std::exchange(awaits_first_output_, false)) backlog_until_ = now + kBurstSeconds;
  std::string stored;
  for (std::string_view line : split_lines(std::string_view(unfinished_).substr(0, whole))) {
    while (line.ends_with('\r')) line.remove_suffix(1);  // `adb shell` adds a second CR
    if (line.empty()) continue;
    last_line_ = line;
    if (backlog_.is_new(line, now))
      stored += stored_form({source_, now, last_line_, now < backlog_until_});
  }
  unfinished_.erase(0, whole);
  try {
    if (!stored.empty()) spool_.append_to_logs("\n" + stored);
  } catch (const Error&) {
  }
}

void LogSink::end_line() { add("\n"); }

void LogSink::restart() {
  backlog_.restart(seconds_since_1970());
  awaits_first_output_ = true;
}

}  // namespace tvtriage
