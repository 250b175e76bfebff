#pragma once

#include <toml++/toml.h>

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

// Everything here throws Error, starting with the file and the line.
namespace tvtriage {

inline toml::table parse_toml(std::string_view text, std::string_view file) {
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    throw Error("{}:{}: {}", file, error.source().begin.line, error.description());
  }
}

// Takes values of the expected types out of one parsed file. An absent list or table is empty.
class TomlReader {
 public:
  explicit TomlReader(std::string_view file) : file_(file) {}

  [[noreturn]] void fail(const toml::node& node, std::string_view reason) const {
    throw Error("{}:{}: {}", file_, std::max<toml::source_index>(node.source().begin.line, 1),
                reason);
  }

  void allow_only(const toml::table& parent, std::initializer_list<std::string_view> keys) const {
    for (const auto& [key, node] : parent) {
      if (std::find(keys.begin(), keys.end(), key.str()) == keys.end()) {
        fail(node, fmt::format("unknown key '{}'", key.str()));
      }
    }
  }

  const toml::node& required(const toml::table& parent, std::string_view key) const {
    if (!parent.contains(key)) fail(parent, fmt::format("'{}' is missing", key));
    return *parent.get(key);
  }

  const toml::table& as_table(const toml::node& node) const {
    if (!node.is_table()) fail(node, "expected a table");
    return *node.as_table();
  }

  const toml::table& table(const toml::table& parent, std::string_view key) const {
    static const toml::table empty;
    return parent.contains(key) ? as_table(*parent.get(key)) : empty;
  }

  const toml::array& list(const toml::table& parent, std::string_view key) const {
    static const toml::array empty;
    const toml::node* node = parent.get(key);
    if (node == nullptr) return empty;
    if (!node->is_array()) fail(*node, fmt::format("'{}' must be a list", key));
    return *node->as_array();
  }

  std::string text(const toml::node& node) const {
    if (!node.is_string()) fail(node, "expected a string");
    return node.as_string()->get();
  }

  std::vector<std::string> texts(const toml::table& parent, std::string_view key) const {
    std::vector<std::string> all;
    for (const toml::node& node : list(parent, key)) all.push_back(text(node));
    return all;
  }

  bool flag(const toml::table& parent, std::string_view key) const {
    const toml::node* node = parent.get(key);
    if (node != nullptr && !node->is_boolean()) fail(*node, "expected true or false");
    return node != nullptr && node->as_boolean()->get();
  }

 private:
  std::string_view file_;
};

}  // namespace tvtriage
