#include "triage/logs/cleaning.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "base/scanning.h"
#include "base/text.h"
#include "triage/logs/plain_bytes.h"

namespace tvtriage {
namespace {

bool ends_with_drive(std::string_view text) {
  if (text.size() < 2 || text.back() != ':') return false;
  const char letter = static_cast<char>(text[text.size() - 2] | 0x20);
  return letter >= 'c' && letter <= 'z' &&
         (text.size() == 2 || !is_word_character(text[text.size() - 3]));
}

// Whether the backslash after `before` continues a word such as C:\Users\me.
bool continues_windows_path(std::string_view before, std::string_view after) {
  constexpr std::size_t kMaxPathLength = 260;
  before.remove_prefix(before.size() - std::min(before.size(), kMaxPathLength));
  std::size_t start = before.size();
  while (start > 0 && before[start - 1] != '"' && before[start - 1] != '\'' &&
         before[start - 1] > ' ' && before[start - 1] != '\\') {
    --start;
  }
  if (after.size() < 2 || starts_with_any(after, {"x1b[", "u001b["})) return false;
  const bool name_goes_on = is_word_character(after[1]) || after[1] == '.';
  // An earlier backslash in this word was kept, so the word is a path.
  if (start > 0 && before[start - 1] == '\\') return name_goes_on;
  return (name_goes_on || after[1] == '\\') && ends_with_drive(before);
}

bool take_code(std::string_view& text, std::size_t digits, unsigned& code) {
  if (text.size() <= digits) return false;
  const char* end = text.data() + 1 + digits;
  if (std::from_chars(text.data() + 1, end, code, 16).ptr != end) return false;
  text.remove_prefix(1 + digits);
  return true;
}

void append_utf8(unsigned code, std::string& out) {
  if (code >= 0x800) {
    out += static_cast<char>(0xE0 | code >> 12);
    out += static_cast<char>(0x80 | (code >> 6 & 0x3F));
  } else if (code >= 0x80) {
    out += static_cast<char>(0xC0 | code >> 6);
  }
  out += static_cast<char>(code < 0x80 ? code : 0x80 | (code & 0x3F));
}

// Decodes the escape whose backslash came just before `text`.
bool take_escape(std::string_view& text, std::string& out) {
  constexpr std::string_view kLetters = "nrt'\"_*[]";
  constexpr std::string_view kMeanings = "\n\r\t'\"_*[]";
  unsigned code = 0;
  if (const std::size_t index = kLetters.find(text.front()); index != kNone) {
    out += kMeanings[index];
    text.remove_prefix(1);
  } else if (text.front() == 'x' && take_code(text, 2, code)) {
    out += static_cast<char>(code);
  } else if (text.front() == 'u' && take_code(text, 4, code)) {
    append_utf8(code, out);
  } else {
    return false;
  }
  return true;
}

std::size_t colour_code_length(std::string_view text) {
  if (!text.starts_with("\x1b[")) return text.starts_with("\x1b(B") ? 3 : 0;
  const std::size_t last = text.substr(0, 64).find_first_not_of("0123456789;:?", 2);
  return last != kNone && text[last] >= '@' ? last + 1 : 0;
}

// Drops Markdown's "**", but keeps the stars in a tuner's progress marks, such as "..**E*".
// Returns how many bytes of `text` it dealt with.
std::size_t copy_stars(std::string_view text, std::string& out) {
  const std::string_view marks = text.substr(0, text.find_first_not_of(".*ET"));
  constexpr std::array<std::string_view, 7> kPairs = {"..", ".E", ".T", "*E", "*T", "E.", "T."};
  const std::size_t next = text.find_first_not_of(" \t", marks.size());
  const bool ends_line = next == kNone || text[next] == '\r' || text[next] == '\n';
  const bool among_marks =
      std::any_of(kPairs.begin(), kPairs.end(), [&](auto pair) { return out.ends_with(pair); }) ||
      marks.size() > 4 || marks.starts_with("***") || (marks.size() > 2 && ends_line);
  // Two stars that start a line and are never closed may be marks too, which their reader decides.
  const bool is_unpaired = out.empty() && !contains(text.substr(marks.size()), "**");
  if (!among_marks && !is_unpaired) return 2;
  out += marks;
  return marks.size();
}

std::size_t copy_character(std::string_view text, std::string& out) {
  struct Plain {
    std::string_view fancy;
    std::string_view plain;
  };
  static constexpr std::array<Plain, 10> kPlain = {{{"\u2018", "'"},
                                                    {"\u2019", "'"},
                                                    {"\u201C", "\""},
                                                    {"\u201D", "\""},
                                                    {"\u2013", "--"},
                                                    {"\u2014", "---"},
                                                    {"\u2026", "..."},
                                                    {"\u00A0", " "},
                                                    {"\u200B", ""},
                                                    {"\uFEFF", ""}}};
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead >= 0x91 && lead <= 0x94) {  // quotes in Windows-1252
    out += lead < 0x93 ? '\'' : '"';
    return 1;
  }
  std::size_t size = 1;
  while (lead >= 0xC0 && size < std::min<std::size_t>(text.size(), 4) &&
         (text[size] & 0xC0) == 0x80) {
    ++size;
  }
  const std::string_view character = text.substr(0, size);
  const auto* found = std::find_if(kPlain.begin(), kPlain.end(),
                                   [&](const Plain& each) { return each.fancy == character; });
  out += found == kPlain.end() ? character : found->plain;
  return size;
}

std::size_t copy_special(std::string_view text, std::string& out) {
  if (text.front() == '*') return copy_stars(text, out);
  if (text.front() == '\0') return std::min(text.find_first_not_of('\0'), text.size());
  if ((text.front() & 0x80) != 0) return copy_character(text, out);
  if (const std::size_t length = colour_code_length(text); length > 0) return length;
  out += text.front() == '\r' ? '\n' : text.front();
  return 1;
}

}  // namespace

void unescape(std::string_view line, std::string& out) {
  out.clear();
  for (std::size_t at = line.find('\\'); at != kNone; at = line.find('\\')) {
    out += line.substr(0, at);
    // A run of backslashes counts as one, since each nested repr doubles them.
    line.remove_prefix(std::min(line.find_first_not_of('\\', at), line.size()));
    if (line.empty() || continues_windows_path(out, line) || !take_escape(line, out)) out += '\\';
    // A list of lines, as a notebook saved on one line has, continues with the next string.
    if (out.ends_with('\n') && !skip(line, "\", \"") && !skip(line, "\",\"")) skip(line, "', '");
  }
  out += line;
}

void simplify(std::string_view line, std::string& out) {
  out.clear();
  while (!line.empty()) {
    const std::size_t plain = count_plain_bytes(line);
    out += line.substr(0, plain);
    line.remove_prefix(plain);
    if (!line.empty()) line.remove_prefix(copy_special(line, out));
  }
}

}  // namespace tvtriage
