#include "triage/logs/surroundings.h"

#include <algorithm>
#include <array>

#include "base/scanning.h"
#include "base/text.h"
#include "triage/traceback.h"

namespace tvtriage {
namespace {

template <std::size_t N>
bool starts_with_any(std::string_view line, const std::array<std::string_view, N>& starts) {
  return std::any_of(starts.begin(), starts.end(),
                     [&](auto start) { return line.starts_with(start); });
}

}  // namespace

bool looks_like_code(std::string_view line) {
  constexpr std::array<std::string_view, 12> kStarts = {"return \"", "if \"",  "if '",   "elif ",
                                                        "if (",      "raise ", "print(", "#define ",
                                                        "// ",       "<< \"",  "LOG(",   "ICHECK"};
  return starts_with_any(line, kStarts) || is_compiler_excerpt(line) ||
         (line.starts_with("case ") && contains(line, ":"));
}

bool is_prompt_or_prose(std::string_view line) {
  constexpr std::array<std::string_view, 6> kStarts = {"$ ", "I ", "I'm ", "I've ", "My ", "PS C:"};
  if (starts_with_any(line, kStarts) || contains(line, " I ")) return true;
  // "(env) user@host:~/work$ command"
  if (line.starts_with('(')) line.remove_prefix(std::min(line.find(' '), line.size() - 1) + 1);
  const std::string_view word = line.substr(0, line.find(' '));
  return (word.ends_with('$') || word.ends_with('#')) && contains(word, "@");
}

bool is_whole_exception(std::string_view line) {
  constexpr std::array<std::string_view, 7> kNames = {
      "KeyError: ",       "TypeError: ",         "IndexError: ",       "NameError: ",
      "AttributeError: ", "FileNotFoundError: ", "ZeroDivisionError: "};
  return !line.ends_with(':') && starts_with_any(line, kNames);
}

}  // namespace tvtriage
