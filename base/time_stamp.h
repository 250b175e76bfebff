#pragma once

#include <optional>
#include <string_view>

namespace tvtriage {

constexpr double kSecondsInDay = 86400;

// Many logs give no year, date or zone, so only the time of day is read.
struct TimeStamp {
  double seconds = 0;     // since midnight, on the clock of the machine that wrote the line
  double resolution = 1;  // in seconds: 0.001 for "16:37:23.528"
  std::size_t end = 0;    // the offset in the line just after it
};

// Finds "16:37:23.528" near the start of a line, or a count of seconds as dmesg prints it.
std::optional<TimeStamp> leading_time_stamp(std::string_view line);

// Removes a stamp that starts the line, such as "2024-03-21T00:13:02.123Z " or "[00:13:02] ".
bool skip_time_stamp(std::string_view& line);

double seconds_since_1970();

}  // namespace tvtriage
