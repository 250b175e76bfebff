#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tvtriage {

// How many characters must be removed or inserted to turn one into the other.
std::size_t edit_distance(std::string_view first, std::string_view second);

// The hunks of `diff -u`, without its two lines of file names.
std::string unified_hunks(const std::vector<std::string_view>& first,
                          const std::vector<std::string_view>& second);

}  // namespace tvtriage
