#include "base/json_text.h"

#include "base/text.h"

namespace tvtriage::json_text {

constexpr std::size_t kNowhere = std::string_view::npos;

std::size_t string_length(std::string_view text) {
  for (std::size_t at = 1; at < text.size(); ++at) {
    if (text[at] == '"') return at + 1;
    if (text[at] == '\\') ++at;
  }
  return kNowhere;
}

Extent value_extent(std::string_view text) {
  if (text.starts_with('"')) return {string_length(text)};
  if (!text.starts_with('{') && !text.starts_with('[')) return {text.find_first_of(",]}")};
  int depth = 0;
  int deepest = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char byte = text[at];
    if (byte == '"') {
      const std::size_t length = string_length(text.substr(at));
      if (length == kNowhere) break;
      at += length - 1;
    } else if (byte == '{' || byte == '[') {
      deepest = std::max(deepest, ++depth);
    } else if ((byte == '}' || byte == ']') && --depth == 0) {
      return {at + 1, deepest};
    }
  }
  return {};
}

void for_each_member(std::string_view object,
                     const std::function<void(std::string_view, std::string_view)>& visit) {
  for (std::size_t start = 0; (start = object.find('"')) != kNowhere;) {
    object.remove_prefix(start);
    const std::size_t key_length = string_length(object);
    const std::size_t colon = object.find(':', key_length);
    if (colon == kNowhere) return;
    const std::string_view key = object.substr(1, key_length - 2);
    object = trim(object.substr(colon + 1));
    const std::string_view value = object.substr(0, value_extent(object).length);
    visit(key, value);
    object.remove_prefix(value.size());
  }
}

void for_each_string(std::string_view text, const std::function<void(const String&)>& visit) {
  std::string_view key;
  for (std::size_t start = 0; (start = text.find('"')) != kNowhere;) {
    if (trim(text.substr(0, start)) != ":") key = {};
    text.remove_prefix(start);
    const std::size_t length = string_length(text);
    if (length == kNowhere) return;
    const std::string_view quoted = text.substr(0, length);
    text.remove_prefix(length);
    const bool is_key = trim(text).starts_with(':');
    visit({quoted, key, is_key});
    key = is_key ? quoted.substr(1, length - 2) : std::string_view();
  }
}

}  // namespace tvtriage::json_text
