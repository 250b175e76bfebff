// What forums, terminals, editors and CI services do to a text.
#pragma once

#include <random>

#include "base/text.h"
#include "logs.h"

namespace tvtriage::pasting {

using Random = std::mt19937;

struct Change {
  const char* name;
  std::string (*apply)(const std::string& text, Random& random);
};

template <typename Rewrite>
std::string each_line(const std::string& text, Rewrite rewrite) {
  std::string out;
  for (const std::string_view line : split_lines(text)) out += rewrite(std::string(line)) + "\n";
  return out;
}

inline std::string escaped(const std::string& text, std::string_view quote) {
  const std::string doubled =
      replaced(replaced(text, "\\", "\\\\"), quote, "\\" + std::string(quote));
  return replaced(replaced(replaced(replaced(doubled, "\r", "\\r"), "\n", "\\n"), "\t", "\\t"),
                  "\x1b", "\\x1b");
}

// The offset of the character after the first `count`.
inline std::size_t after_characters(std::string_view text, std::size_t count) {
  std::size_t at = 0;
  for (; at < text.size(); ++at) {
    if ((text[at] & 0xC0) != 0x80 && count-- == 0) break;
  }
  return at;
}

inline std::string wrapped(const std::string& text, std::size_t width, bool at_spaces) {
  return each_line(text, [&](std::string line) {
    std::string out;
    for (std::size_t end = 0; (end = after_characters(line, width)) < line.size();) {
      const std::size_t space = at_spaces ? line.rfind(' ', end) : std::string::npos;
      const bool has_space = space != std::string::npos && space > line.find_first_not_of(' ');
      out += line.substr(0, has_space ? space : end) + "\n";
      line.erase(0, has_space ? space + 1 : end);
    }
    return out + line;
  });
}

inline std::string around_a_word(const std::string& text, Random& random, const std::string& before,
                                 const std::string& after) {
  return each_line(text, [&](std::string line) {
    if (trim(line).empty()) return line;
    const std::size_t indent = line.find_first_not_of(" \t");
    if (random() % 2 == 0) return line.insert(indent, before) + after;
    const std::size_t start = std::max(indent, line.rfind(' ', random() % line.size()) + 1);
    if (start == line.size() || line[start] == ' ') return line;  // no word is there
    line.insert(std::min(line.find(' ', start), line.size()), after);
    return line.insert(start, before);
  });
}

inline std::string utf16(const std::string& text, bool big_endian) {
  std::string out;
  for (std::string_view rest = text; !rest.empty();) {
    const std::size_t size = after_characters(rest, 1);
    unsigned code = rest[0] & (size == 1 ? 0x7F : 0x7F >> size);
    for (std::size_t i = 1; i < size; ++i) code = code << 6 | (rest[i] & 0x3F);
    out += static_cast<char>(big_endian ? code >> 8 : code);
    out += static_cast<char>(big_endian ? code : code >> 8);
    rest.remove_prefix(size);
  }
  return out;
}

inline std::string smart_quotes(const std::string& text) {
  std::string out;
  for (const char byte : text) {
    const bool opens = out.empty() || contains(" (\n", out.substr(out.size() - 1));
    if (byte == '"') {
      out += opens ? "\u201C" : "\u201D";
    } else if (byte == '\'') {
      out += opens ? "\u2018" : "\u2019";
    } else {
      out += byte;
    }
  }
  return out;
}

// A paste takes at most one change of each stage, in this order.
inline std::vector<std::vector<Change>> stages() {
  using Text = const std::string&;
  return {
      {{"smart quotes", [](Text text, Random&) { return smart_quotes(text); }},
       {"bold", [](Text text, Random& random) { return around_a_word(text, random, "**", "**"); }},
       {"colour",
        [](Text text, Random& random) {
          return around_a_word(text, random, "\x1b[01;31m\x1b[K", "\x1b[m");
        }},
       {"progress bar", [](Text text, Random&) { return " 10%|#   |\r 90%|### |\r" + text; }}},
      {{"repr", [](Text text, Random&) { return "'" + escaped(text, "'") + "'\n"; }},
       {"repr of a repr",
        [](Text text, Random&) { return escaped(escaped(text, "'"), "\"") + "\n"; }},
       {"joined", [](Text text, Random&) { return replaced(text, "\n", " ") + "\n"; }},
       {"no indentation",
        [](Text text, Random&) {
          return each_line(text, [](Text line) { return std::string(trim(line)); });
        }},
       {"wrapped",
        [](Text text, Random& random) { return wrapped(text, 60 + random() % 61, false); }},
       {"wrapped at spaces",
        [](Text text, Random& random) { return wrapped(text, 60 + random() % 41, true); }},
       {"saved notebook",
        [](Text text, Random&) {
          return each_line(
              text, [](Text line) { return "      \"" + escaped(line + "\n", "\"") + "\","; });
        }}},
      {{"quoted",
        [](Text text, Random&) { return each_line(text, [](Text line) { return "> " + line; }); }},
       {"fenced",
        [](Text text, Random&) { return "I get this:\n```text\n" + text + "```\nAny idea?\n"; }},
       {"time stamps",
        [](Text text, Random&) {
          return each_line(text, [](Text line) { return "2025-01-09T10:00:01.1234567Z " + line; });
        }}},
      {{"CRLF", [](Text text, Random&) { return replaced(text, "\n", "\r\n"); }}},
      {{"BOM", [](Text text, Random&) { return "\uFEFF" + text; }},
       {"UTF-16",
        [](Text text, Random& random) { return utf16("\uFEFF" + text, random() % 2 == 0); }},
       {"UTF-16 with no BOM", [](Text text, Random&) { return utf16(text, false); }},
       {"invalid bytes",
        [](Text text, Random&) { return "caf\xE9 \xFF\xC3\n" + text + "\xE2\x80"; }}},
  };
}

}  // namespace tvtriage::pasting
