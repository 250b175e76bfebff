#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace tvtriage {

struct RequiredLiterals {
  std::vector<std::string> texts;
  bool start_the_match = false;
};

// Texts of at least `min_length` bytes, one of which is in every match of a valid RE2 expression,
// apart from ASCII case. Empty if there are no such texts.
//
// RE2's FilteredRE2 gives the same, but only after compiling every expression, which takes longer
// than all the rest of reading a pasted error.
RequiredLiterals required_literals(std::string_view regex, std::size_t min_length);

}  // namespace tvtriage
