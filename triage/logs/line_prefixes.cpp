#include "triage/logs/line_prefixes.h"

#include <algorithm>

#include "base/scanning.h"
#include "base/text.h"
#include "base/time_stamp.h"

namespace tvtriage {
namespace {

// logcat's formats: "  123  456 E Tag: ", "E/Tag( 123): ", "123-456/org.app E/Tag: "
bool skip_logcat_columns(std::string_view& line) {
  constexpr std::size_t kMaxWidth = 120;
  std::string_view rest = line;
  while (skip(rest, " ") || skip_digits(rest)) {
  }
  const bool numbered = rest.size() < line.size() && is_digit(trim(line).front());
  if (numbered && rest.starts_with('-')) {
    rest.remove_prefix(std::min(rest.find(' '), rest.size() - 1) + 1);
  }
  if (rest.size() < 2 || !contains("VDIWEFA", rest.substr(0, 1)) ||
      !(rest[1] == '/' || (numbered && rest[1] == ' '))) {
    return false;
  }
  const std::size_t end = rest.substr(0, kMaxWidth).find(": ");
  if (end == kNone || rest.starts_with("I/O")) return false;
  line = rest.substr(end + 2);
  return true;
}

bool skip_margin(std::string_view& line, int& stamps) {
  const char first = line.front();
  if (is_digit(first) || first == '[') {
    if (!skip_time_stamp(line)) return false;
    ++stamps;
    if (!trim(line).empty()) skip_logcat_columns(line);
    return true;
  }
  if (first == '>') return skip(line, "> ") || skip(line, ">");
  if (skip(line, "```")) {
    if (!contains(line, " ")) line = {};  // only a language's name, as in ```text
    return true;
  }
  if (first == 'E' && skip(line, "E   ")) return true;
  return line.size() > 1 && line[1] == '/' && skip_logcat_columns(line);
}

}  // namespace

bool strip_service_name(std::string_view& line) {
  const auto* end = std::find_if_not(line.begin(), line.end(), [](char byte) {
    return is_word_character(byte) || byte == '-' || byte == '.';
  });
  std::string_view rest(end, line.end());
  if (end == line.begin() || is_digit(line.front()) || !skip(rest, " ")) return false;
  while (skip(rest, " ")) {
  }
  if (!skip(rest, "| ") && !skip(rest, "|")) return false;
  line = rest;
  return true;
}

bool has_service_names(std::string_view sample) {
  std::vector<std::string_view> lines = split_lines(sample);
  const auto named = std::count_if(lines.begin(), lines.end(),
                                   [](std::string_view line) { return strip_service_name(line); });
  return 2 * named > std::ssize(lines);
}

int strip_each_prefix(std::string_view& line) {
  int stamps = 0;
  while (!line.empty() && skip_margin(line, stamps)) {
  }
  while (line.ends_with("```")) line.remove_suffix(3);
  return stamps;
}

}  // namespace tvtriage
