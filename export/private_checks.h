#pragma once

#include <string_view>

// The tests that a regex cannot make, by the names that private_patterns.toml has for them.
namespace tvtriage {

// A value, and a little of the text around it.
struct ValueInText {
  std::string_view before;
  std::string_view value;
  std::string_view after;
};

// True if the value is private.
using PrivateCheck = bool (*)(const ValueInText& match);

// Null if there is none of that name.
PrivateCheck private_check_named(std::string_view name);

}  // namespace tvtriage
