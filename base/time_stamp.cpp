#include "base/time_stamp.h"

#include <chrono>
#include <cmath>

#include "base/scanning.h"

namespace tvtriage {
namespace {

constexpr std::size_t kFurthestStart = 28;

bool has_shape(std::string_view text, std::string_view shape) {
  if (text.size() < shape.size()) return false;
  for (std::size_t i = 0; i < shape.size(); ++i) {
    if (shape[i] == '0' ? !is_digit(text[i]) : text[i] != shape[i]) return false;
  }
  return true;
}

double value_of(std::string_view digits) {
  double value = 0;
  for (const char digit : digits) value = value * 10 + (digit - '0');
  return value;
}

TimeStamp with_fraction(double seconds, std::string_view line, std::size_t end) {
  TimeStamp stamp{seconds, 1, end};
  if (!has_shape(line.substr(end), ".0") && !has_shape(line.substr(end), ",0")) return stamp;
  for (++stamp.end; stamp.end < line.size() && is_digit(line[stamp.end]); ++stamp.end) {
    stamp.resolution /= 10;
    stamp.seconds += stamp.resolution * (line[stamp.end] - '0');
  }
  return stamp;
}

std::optional<TimeStamp> count_of_seconds(std::string_view line) {
  constexpr std::size_t kEpochDigits = 10;
  std::string_view rest = line;
  const bool bracketed = skip(rest, "[");
  while (skip(rest, " ")) {
  }
  const std::string_view start = rest;
  skip_digits(rest);
  const std::string_view digits = start.substr(0, start.size() - rest.size());
  const bool fits =
      bracketed ? !digits.empty() && digits.size() <= kEpochDigits : digits.size() == kEpochDigits;
  if (!fits || !has_shape(rest, ".000")) return std::nullopt;
  return with_fraction(std::fmod(value_of(digits), kSecondsInDay), line, line.size() - rest.size());
}

}  // namespace

std::optional<TimeStamp> leading_time_stamp(std::string_view line) {
  if (const std::optional<TimeStamp> count = count_of_seconds(line)) return count;
  for (std::size_t start = 0; start < line.size() && start <= kFurthestStart; ++start) {
    const std::string_view text = line.substr(start);
    if (!has_shape(text, "00:00:00") || (start > 0 && line[start - 1] == ':')) continue;
    const double hours = value_of(text.substr(0, 2));
    const double minutes = value_of(text.substr(3, 2));
    if (hours > 23 || minutes > 59) return std::nullopt;
    return with_fraction(hours * 3600 + minutes * 60 + value_of(text.substr(6, 2)), line,
                         start + 8);
  }
  return std::nullopt;
}

double seconds_since_1970() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

}  // namespace tvtriage
