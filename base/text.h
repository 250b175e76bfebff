#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace tvtriage {

inline std::string_view trim(std::string_view text) {
  const auto is_space = [](char byte) {
    return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n';
  };
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

// Without their line ends, LF or CRLF.
std::vector<std::string_view> split_lines(std::string_view text);

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

inline bool contains_any(std::string_view text, const std::vector<std::string>& parts) {
  return std::any_of(parts.begin(), parts.end(), [&](auto& part) { return contains(text, part); });
}

inline bool ends_with_any(std::string_view text, const std::vector<std::string>& ends) {
  return std::any_of(ends.begin(), ends.end(), [&](auto& end) { return text.ends_with(end); });
}

inline bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> starts) {
  return std::any_of(starts.begin(), starts.end(),
                     [&](auto start) { return text.starts_with(start); });
}

// Escapes control characters and invalid bytes, so that text from a run cannot send commands to a
// terminal. `printable` keeps line feeds and tabs; `printable_line` turns them into spaces.
std::string printable(std::string_view text);
std::string printable_line(std::string_view text);

// At most `limit` bytes, cut between characters and marked with "...".
std::string clip(std::string_view text, std::size_t limit);

// As one word of a POSIX shell command.
std::string shell_quote(std::string_view word);

// "32,768".
std::string with_commas(std::int64_t number);

// "25 MB", in the decimal units that `parse_size` reads.
std::string size_text(std::uint64_t bytes);
// "500M", "1.5GB", "64KiB". Throws Error.
std::uint64_t parse_size(std::string_view text);

// "1 candidate", "2 candidates".
std::string counted(std::int64_t count, std::string_view noun);

}  // namespace tvtriage
