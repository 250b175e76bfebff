// Lines that say that they are errors, though no signature knows them.
#pragma once

#include <span>
#include <string_view>

namespace tvtriage {

// Such a line has one of these, or else `may_start_error` holds.
std::span<const std::string_view> error_keywords();

inline bool may_start_error(std::string_view line) {
  return !line.empty() && ((line[0] | 0x20) == 'e' || (line[0] | 0x20) == 'f');
}

// An error or fatal level, "error:", or an exception. Not a warning or a measured error.
bool is_error_line(std::string_view line);

}  // namespace tvtriage
