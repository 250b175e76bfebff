#include "triage/matching/traceback.h"

#include <algorithm>

#include "base/scanning.h"
#include "base/text.h"
#include "bundle/tuner.h"

namespace tvtriage {
namespace {

bool is_name_character(char byte) { return is_word_character(byte) || byte == '.'; }

bool is_exception_name(std::string_view name) {
  return name.ends_with("Error") || name.ends_with("Exception") || name.ends_with("Interrupt") ||
         name.ends_with("TimeoutExpired") || name.ends_with("BrokenProcessPool");
}

std::string_view first_word(std::string_view text) {
  std::size_t length = 0;
  while (length < text.size() && text[length] != ' ' && text[length] != '(') ++length;
  return text.substr(0, length);
}

// File "a.py", line 3, in f
Frame python_frame(std::string_view rest) {
  const std::size_t quote = rest.find('"');
  Frame frame{.file = rest.substr(0, quote)};
  if (quote == kNone || !skip(rest = rest.substr(quote), "\", line ")) return frame;
  skip_digits(rest);
  if (skip(rest, ", in ")) frame.function = first_word(rest);
  return frame;
}

// "File ~/a.py:3, in f(x)", "Cell In[2], line 3", "~/a.py in f(x)", "<ipython-input-2> in f"
std::optional<Frame> notebook_frame(std::string_view line) {
  if (line.starts_with("Cell In") || line.starts_with("Input In ")) return Frame{"cell", "", true};
  const bool labelled = skip(line, "File ");
  const std::size_t space = line.find(' ');
  std::string_view file = line.substr(0, space);
  if (labelled) file = file.substr(0, file.rfind(':'));
  if (!file.ends_with(".py") && !file.ends_with(".pxi") && !file.starts_with("<ipython-")) {
    return std::nullopt;
  }
  std::string_view rest = space == kNone ? "" : line.substr(space);
  if (skip(rest, " in ")) return Frame{file, first_word(rest), true};
  return labelled && rest.empty() ? std::optional(Frame{file, "", true}) : std::nullopt;
}

std::optional<Frame> numbered_frame(std::string_view line, bool in_trace) {
  if (!skip_digits(line) || !skip(line, ": ")) return std::nullopt;
  if (!in_trace && !line.starts_with("_Z") &&
      !contains_any(line, traceback_style().native_frame_words))
    return std::nullopt;
  return Frame();
}

}  // namespace

const TracebackStyle& traceback_style() {
  const auto list = [](const char* key) { return listed_by_tuners("tracebacks", key); };
  static const TracebackStyle style{list("exception_keywords"), list("exception_words"),
                                    list("header_prefixes"),    list("native_frame_words"),
                                    list("plumbing_files"),     list("wrapper_line_ends")};
  return style;
}

std::optional<Frame> parse_frame(std::string_view line, bool in_trace) {
  if (line.empty()) return std::nullopt;
  if (is_digit(line.front())) return numbered_frame(line, in_trace);
  if (skip(line, "File \"")) return python_frame(line);
  if (line.starts_with("[bt] (") || (in_trace && line.starts_with("at "))) return Frame();
  switch (line.front()) {
    case 'F':
    case 'C':
    case 'I':
    case '/':
    case '~':
    case '.':
    case '<':
      return notebook_frame(line);
    default:
      return std::nullopt;
  }
}

bool is_bare_header(std::string_view line) {
  if (!line.ends_with("Traceback (most recent call last):")) return false;
  line.remove_suffix(kTracebackHeader.size() + 1);
  return line.empty() ||
         (line.size() < 32 && ends_with_any(line, traceback_style().header_prefixes));
}

bool names_exception(std::string_view line) {
  const auto* end =
      std::find_if_not(line.begin(), line.end(), [](char byte) { return is_name_character(byte); });
  return (end == line.end() || *end == ':') && is_exception_name({line.begin(), end});
}

bool is_compiler_excerpt(std::string_view line) {
  return skip_digits(line) && line.starts_with(" | ");
}

std::size_t find_exception(std::string_view line) {
  // Capital Es are rare, so this skips fast.
  for (std::size_t at = line.find('E'); at != kNone; at = line.find('E', at + 1)) {
    const std::string_view rest = line.substr(at);
    if (!rest.starts_with("Error: ") && !rest.starts_with("Exception: ") && rest != "Error" &&
        rest != "Error:") {
      continue;
    }
    std::size_t start = at;
    while (start > 0 && is_name_character(line[start - 1])) --start;
    const bool starts_word = start == 0 || line[start - 1] == ' ' || line[start - 1] == '\t';
    const std::string_view before = line.substr(0, start);
    if (starts_word && !before.ends_with("raise ") && !before.ends_with("except ")) return start;
  }
  return kNone;
}

}  // namespace tvtriage
