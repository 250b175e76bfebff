#pragma once

#include <optional>
#include <string_view>

namespace tvtriage {

constexpr double kSecondsInDay = 86400;

// Many logs give no year, date or zone, so only the time of day is read.
struct TimeStamp {
  double seconds = 0;     // since midnight, by whatever clock wrote it
  double resolution = 1;  // of its last digit
  std::size_t end = 0;    // in the line
};

// "16:37:23.528" after any date or tag, or a count of seconds as dmesg and `-v epoch` print.
std::optional<TimeStamp> leading_time_stamp(std::string_view line);

double seconds_since_1970();

}  // namespace tvtriage
