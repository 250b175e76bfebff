#pragma once

#include <toml++/toml.h>

#include <algorithm>
#include <string_view>

#include "base/error.h"

// Both throw Error, starting with `file` and the line.
namespace tvtriage {

[[noreturn]] inline void fail_at(std::string_view file, const toml::node& node,
                                 std::string_view reason) {
  throw Error("{}:{}: {}", file, std::max<toml::source_index>(node.source().begin.line, 1), reason);
}

inline toml::table parse_toml(std::string_view text, std::string_view file) {
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    throw Error("{}:{}: {}", file, error.source().begin.line, error.description());
  }
}

}  // namespace tvtriage
