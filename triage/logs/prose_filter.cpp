#include "triage/logs/prose_filter.h"

#include <algorithm>

#include "base/text.h"
#include "triage/matching/traceback.h"

namespace tvtriage {

bool looks_like_code(std::string_view line) {
  return starts_with_any(line, {"return \"", "if \"", "if '", "elif ", "if (", "raise ", "print(",
                                "#define ", "// ", "<< \"", "LOG(", "ICHECK"}) ||
         is_compiler_excerpt(line) || (line.starts_with("case ") && contains(line, ":"));
}

bool is_prompt_or_prose(std::string_view line) {
  if (starts_with_any(line, {"$ ", "I ", "I'm ", "I've ", "My ", "PS C:"}) || contains(line, " I "))
    return true;
  // "(env) user@host:~/work$ command"
  if (line.starts_with('(')) line.remove_prefix(std::min(line.find(' '), line.size() - 1) + 1);
  const std::string_view word = line.substr(0, line.find(' '));
  return (word.ends_with('$') || word.ends_with('#')) && contains(word, "@");
}

bool is_whole_exception(std::string_view line) {
  return !line.ends_with(':') &&
         starts_with_any(line, {"KeyError: ", "TypeError: ", "IndexError: ", "NameError: ",
                                "AttributeError: ", "FileNotFoundError: ", "ZeroDivisionError: "});
}

}  // namespace tvtriage
