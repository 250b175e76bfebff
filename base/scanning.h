#pragma once

#include <cstring>
#include <string_view>

// Small steps for parsers that every line of a large log goes through.
namespace tvtriage {

inline bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }

inline bool is_word_character(char byte) {
  return ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z') || is_digit(byte) || byte == '_';
}

// Each removes what it names from the start of `text`, and returns whether that was there.
inline bool skip(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

inline bool skip_digits(std::string_view& text) {
  const std::size_t before = text.size();
  while (!text.empty() && is_digit(text.front())) text.remove_prefix(1);
  return text.size() < before;
}

// Like find, but linear in the worst case.
inline std::size_t find_text(std::string_view text, std::string_view part, std::size_t from = 0) {
  if (from >= text.size()) return std::string_view::npos;
  const void* found = ::memmem(text.data() + from, text.size() - from, part.data(), part.size());
  return found == nullptr ? std::string_view::npos : static_cast<const char*>(found) - text.data();
}

// The last part of a POSIX or Windows path.
inline std::string_view base_name(std::string_view path) {
  std::size_t start = path.size();
  while (start > 0 && path[start - 1] != '/' && path[start - 1] != '\\') --start;
  return path.substr(start);
}

}  // namespace tvtriage
