#pragma once

#include <functional>
#include <string_view>

// Finds the parts of JSON text without parsing it, for records that are copied by the million and
// hardly changed. Text that is not JSON gives parts that are not JSON either.
namespace tvtriage::json_text {

// The length of the string, with its quotes, at the start of `text`; npos if it does not end there.
std::size_t string_length(std::string_view text);

struct Extent {
  std::size_t length = std::string_view::npos;  // npos if the value may go on after the text
  int depth = 0;                                // of its nesting
};
// Of the value at the start of `text`.
Extent value_extent(std::string_view text);

// Keys come without their quotes, and values as they are written.
void for_each_member(
    std::string_view object,
    const std::function<void(std::string_view key, std::string_view value)>& visit);

struct String {
  std::string_view quoted;
  std::string_view key;  // whose value it is; empty in a list
  bool is_key = false;
};
void for_each_string(std::string_view text, const std::function<void(const String&)>& visit);

}  // namespace tvtriage::json_text
