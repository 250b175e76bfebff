#include "base/time_stamp.h"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "base/scanning.h"

namespace tvtriage {
namespace {

constexpr std::size_t kFurthestStart = 28;

bool take_number(std::string_view& text, double& value) {
  const std::size_t size = text.size();
  for (value = 0; !text.empty() && is_digit(text[0]); text.remove_prefix(1)) {
    value = value * 10 + (text[0] - '0');
  }
  return text.size() < size;
}

// `rest` is the part of `line` after the whole seconds.
TimeStamp with_fraction(double seconds, std::string_view line, std::string_view rest) {
  TimeStamp stamp{seconds, 1, line.size() - rest.size()};
  if (!skip(rest, ".") && !skip(rest, ",")) return stamp;
  for (; !rest.empty() && is_digit(rest[0]); rest.remove_prefix(1)) {
    stamp.resolution /= 10;
    stamp.seconds += stamp.resolution * (rest[0] - '0');
    stamp.end = line.size() - rest.size() + 1;
  }
  return stamp;
}

// "[ 3602.500000]" from dmesg, or "1699923602.500" from `logcat -v epoch`.
std::optional<TimeStamp> count_of_seconds(std::string_view line) {
  std::string_view rest = line;
  const bool bracketed = skip(rest, "[");
  while (skip(rest, " ")) {
  }
  double seconds = 0;
  if (!take_number(rest, seconds) || !rest.starts_with('.')) return std::nullopt;
  const TimeStamp stamp = with_fraction(std::fmod(seconds, kSecondsInDay), line, rest);
  const bool has_milliseconds = stamp.resolution < 0.01;
  if (!has_milliseconds || seconds >= 1e10 || (!bracketed && seconds < 1e9)) return std::nullopt;
  return stamp;
}

// "16:37:23" or "6:37:23.528", at the start of `rest`, which is a suffix of `line`.
std::optional<TimeStamp> time_of_day(std::string_view line, std::string_view rest) {
  double hours = 0;
  double minutes = 0;
  double seconds = 0;
  if (!take_number(rest, hours) || !skip(rest, ":") || !take_number(rest, minutes) ||
      !skip(rest, ":") || !take_number(rest, seconds) || minutes > 59) {
    return std::nullopt;
  }
  return with_fraction(hours * 3600 + minutes * 60 + seconds, line, rest);
}

}  // namespace

std::optional<TimeStamp> leading_time_stamp(std::string_view line) {
  if (const std::optional<TimeStamp> count = count_of_seconds(line)) return count;
  for (std::size_t at = 0; at + 8 <= line.size() && at <= kFurthestStart; ++at) {
    if (line[at + 2] != ':' || line[at + 5] != ':' || (at > 0 && line[at - 1] == ':')) continue;
    const std::optional<TimeStamp> stamp = time_of_day(line, line.substr(at));
    if (stamp) return stamp->seconds < kSecondsInDay ? stamp : std::nullopt;
  }
  return std::nullopt;
}

bool skip_time_stamp(std::string_view& line) {
  std::string_view rest = line;
  const bool bracketed = skip(rest, "[");
  std::string_view date = rest;
  bool has_date = false;
  while (skip_digits(date) && (skip(date, "-") || skip(date, "/"))) has_date = true;
  if (has_date && (skip(date, " ") || skip(date, "T"))) rest = date;
  const std::optional<TimeStamp> stamp = time_of_day(line, rest);
  if (!stamp) return false;
  // Past the time zone, if there is one.
  rest = line.substr(std::min(line.find_first_not_of("0123456789.,:+-Z", stamp->end), line.size()));
  if ((bracketed && !skip(rest, "]")) || (!skip(rest, " ") && !rest.empty())) return false;
  line = rest;
  return true;
}

double seconds_since_1970() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

}  // namespace tvtriage
