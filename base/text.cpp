#include "base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include <array>
#include <cmath>

#include "base/error.h"
#include "base/scanning.h"

namespace tvtriage {
namespace {

bool is_continuation(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) == 0x80; }

struct Character {
  char32_t code = 0;
  std::size_t size = 0;  // 0: not valid UTF-8
};

Character first_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return {lead, 1};
  if (lead < 0xC2 || lead > 0xF4) return {};
  const std::size_t size = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  if (text.size() < size) return {};
  char32_t code = lead & (0x7FU >> size);
  for (std::size_t i = 1; i < size; ++i) {
    if (!is_continuation(text[i])) return {};
    code = code << 6 | (static_cast<unsigned char>(text[i]) & 0x3FU);
  }
  const bool overlong = (size == 3 && code < 0x800) || (size == 4 && code < 0x10000);
  const bool surrogate = code >= 0xD800 && code <= 0xDFFF;
  if (overlong || surrogate || code > 0x10FFFF) return {};
  return {code, size};
}

bool is_control(char32_t code) {
  const bool reorders_text =
      (code >= 0x202A && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
  return code < 0x20 || (code >= 0x7F && code <= 0x9F) || reorders_text;
}

std::string spell_out_controls(std::string_view text, bool keep_layout) {
  std::string out;
  while (!text.empty()) {
    const Character character = first_character(text);
    const bool is_layout = character.code == '\n' || character.code == '\t';
    if (character.size == 0) {
      out += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
    } else if (is_layout) {
      out += keep_layout ? text[0] : ' ';
    } else if (!is_control(character.code)) {
      out += text.substr(0, character.size);
    } else if (character.size == 1) {
      out += fmt::format("\\x{:02x}", static_cast<unsigned>(character.code));
    } else {
      out += fmt::format("\\u{:04x}", static_cast<unsigned>(character.code));
    }
    text.remove_prefix(std::max<std::size_t>(character.size, 1));
  }
  return out;
}

}  // namespace

std::vector<std::string_view> split_lines(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find('\n'), text.size());
    std::string_view line = text.substr(0, end);
    if (line.ends_with('\r')) line.remove_suffix(1);
    lines.push_back(line);
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return lines;
}

std::string printable(std::string_view text) { return spell_out_controls(text, true); }

std::string printable_line(std::string_view text) { return spell_out_controls(text, false); }

std::string clip(std::string_view text, std::size_t limit) {
  if (text.size() <= limit) return std::string(text);
  std::size_t end = limit > 3 ? limit - 3 : 0;
  while (end > 0 && is_continuation(text[end])) --end;
  return std::string(text.substr(0, end)) + "...";
}

std::string shell_quote(std::string_view word) {
  const auto is_plain = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || contains("_-+=./:,@%", {&c, 1});
  };
  if (!word.empty() && std::all_of(word.begin(), word.end(), is_plain)) return std::string(word);
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

std::string with_commas(std::int64_t number) {
  std::string digits = std::to_string(number);
  for (auto at = std::ssize(digits) - 3; at > (number < 0 ? 1 : 0); at -= 3)
    digits.insert(at, 1, ',');
  return digits;
}

std::string size_text(std::uint64_t bytes) {
  constexpr std::array<std::string_view, 4> kUnits = {"bytes", "kB", "MB", "GB"};
  auto value = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; value >= 1000 && unit + 1 < kUnits.size(); ++unit) value /= 1000;
  return fmt::format("{:.4g} {}", value, kUnits.at(unit));
}

std::uint64_t parse_size(std::string_view text) {
  std::string lower(trim(text));
  for (char& letter : lower) letter = static_cast<char>(std::tolower(letter & 0x7f));
  const std::size_t digits = std::min(lower.find_first_not_of("0123456789."), lower.size());
  char* end = nullptr;
  const std::string number = lower.substr(0, digits);
  double bytes = std::strtod(number.c_str(), &end);
  std::string_view unit = trim(std::string_view(lower).substr(digits));
  if (unit.ends_with('b')) unit.remove_suffix(1);
  const std::size_t power = unit.empty() ? kNone : std::string_view("kmgt").find(unit.front());
  if (power != kNone) {
    unit.remove_prefix(1);
    bytes *= std::pow(skip(unit, "i") ? 1024 : 1000, power + 1);
  }
  if (*end != '\0' || !unit.empty() || bytes < 1 || bytes > 1e18)
    throw Error("'{}' is not a size, such as 500M or 2G", clip(text, 40));
  return static_cast<std::uint64_t>(bytes);
}

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace tvtriage
