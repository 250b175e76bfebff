#pragma once

#include <string_view>

// Small parsing helpers, inline because they run on every line of a large log.
namespace tvtriage {

constexpr std::size_t kNone = std::string_view::npos;

constexpr bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }

constexpr bool is_word_character(char byte) {
  return ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z') || is_digit(byte) || byte == '_';
}

// Each removes what it names from the start of `text`, and returns whether that was there.
[[gnu::always_inline]] inline bool skip(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

inline bool skip_digits(std::string_view& text) {
  std::size_t count = 0;
  while (count < text.size() && is_digit(text[count])) ++count;
  text.remove_prefix(count);
  return count > 0;
}

// The last part of a POSIX or Windows path.
inline std::string_view base_name(std::string_view path) {
  std::size_t start = path.size();
  while (start > 0 && path[start - 1] != '/' && path[start - 1] != '\\') --start;
  return path.substr(start);
}

}  // namespace tvtriage
