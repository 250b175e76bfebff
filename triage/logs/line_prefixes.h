#pragma once

#include <string_view>

#include "base/scanning.h"

namespace tvtriage {

// Docker Compose starts each line with "name_1  | ".
bool strip_service_name(std::string_view& line);
bool has_service_names(std::string_view sample);

// What stood before a line's text.
struct Prefixes {
  int stamps = 0;
  bool has_error_level = false;
};

// The slow path of `strip_line_prefixes`.
Prefixes strip_each_prefix(std::string_view& line);

// Removes time stamps, logcat's and PyTorch's columns, Markdown's quotes and fences and pytest's
// margin. Keeps indentation.
inline Prefixes strip_line_prefixes(std::string_view& line) {
  // Most lines start with none of these.
  const bool may_have_any =
      !line.empty() && (is_digit(line[0]) || line[0] == '[' || line[0] == '>' || line[0] == '`' ||
                        line[0] == 'E' || line[0] == 'F' || line.back() == '`' ||
                        (line.size() > 1 && (line[1] == '/' || is_digit(line[1]))));
  return may_have_any ? strip_each_prefix(line) : Prefixes();
}

}  // namespace tvtriage
