#pragma once

#include <string_view>
#include <vector>

namespace tvtriage {

// How a terminal or an editor broke long lines.
struct Wrapping {
  std::size_t width = 0;  // in characters; 0 if lines were not broken
  bool at_spaces = false;
  bool evident = false;  // too many lines have this width for it to be chance

  // What to put between `line` and `next` to join them again; null if they are separate lines.
  const char* joint(std::string_view line, std::string_view next) const;
};

// The ways in which `sample` may have been wrapped, the likeliest first.
std::vector<Wrapping> possible_wrappings(std::string_view sample);

}  // namespace tvtriage
