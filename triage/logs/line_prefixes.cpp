#include "triage/logs/line_prefixes.h"

#include <algorithm>

#include "base/scanning.h"
#include "base/text.h"
#include "base/time_stamp.h"
#include "triage/matching/regex.h"

namespace tvtriage {
namespace {

// logcat's formats: "  123  456 E Tag: ", "E/Tag( 123): ", "123-456/org.app E/Tag: "
bool skip_logcat_columns(std::string_view& line, Prefixes& prefixes) {
  constexpr std::size_t kMaxWidth = 120;
  std::string_view rest = line;
  while (skip(rest, " ") || skip_digits(rest)) {
  }
  const bool numbered = rest.size() < line.size() && is_digit(trim(line).front());
  if (numbered && rest.starts_with('-')) {
    rest.remove_prefix(std::min(rest.find(' '), rest.size() - 1) + 1);
  }
  // Android Studio has the tag and the package here, and then the level with no colon.
  static const Regex studio_error(R"(^\S+ +\S+ +[EFA]  )");
  if (numbered && contains(rest.substr(0, kMaxWidth), "  ") && studio_error.found_in(trim(rest)))
    prefixes.has_error_level = true;
  if (rest.size() < 2 || !contains("VDIWEFA", rest.substr(0, 1)) ||
      !(rest[1] == '/' || (numbered && rest[1] == ' '))) {
    return false;
  }
  const std::size_t end = rest.substr(0, kMaxWidth).find(": ");
  if (end == kNone || rest.starts_with("I/O")) return false;
  prefixes.has_error_level = contains("EFA", rest.substr(0, 1));
  line = rest.substr(end + 2);
  return true;
}

// "E0105 10:00:00.123456 123 file.cc:12] " from glog, or "E file.cc:12] " from TensorFlow.
bool starts_with_glog_error(std::string_view line) {
  static const Regex header(R"(^[EF](?:\d{4,8} [\d:.]+ +\w+)? \S+:\d+\] )");
  return line.size() > 2 && (line[0] == 'E' || line[0] == 'F') &&
         (is_digit(line[1]) || line[1] == ' ') && header.found_in(line);
}

// PyTorch puts "E0105 10:00:00.123000 123 file.py:12] [0/0] " before each line of a record, even
// those of a traceback.
bool skip_python_glog_columns(std::string_view& line, Prefixes& prefixes) {
  static const Regex columns(R"(^[VDIWECF]\d{4} [\d:.]+ +\d+ \S+\.py:\d+\])");
  static const Regex frame_id(R"(^\[[!\d]+/[-\d/_]+\])");
  if (line.size() < 6 || !is_digit(line[1]) || line[5] != ' ' || !columns.found_in(line))
    return false;
  prefixes.has_error_level = contains("ECF", line.substr(0, 1));
  ++prefixes.stamps;
  const auto skip_bracket = [&] {
    line.remove_prefix(line.find(']') + 1);
    skip(line, " ");
  };
  skip_bracket();
  if (frame_id.found_in(line)) skip_bracket();
  return true;
}

// "[61s] ", the time since a search began
bool skip_elapsed_time(std::string_view& line) {
  std::string_view rest = line;
  if (!skip(rest, "[") || !skip_digits(rest) || !skip(rest, "s] ")) return false;
  line = rest;
  return true;
}

bool skip_margin(std::string_view& line, Prefixes& prefixes) {
  const char first = line.front();
  if (is_digit(first) || first == '[') {
    if (!skip_time_stamp(line) && !skip_elapsed_time(line)) return false;
    ++prefixes.stamps;
    if (!trim(line).empty()) skip_logcat_columns(line, prefixes);
    return true;
  }
  if (first == '>') return skip(line, "> ") || skip(line, ">");
  if (skip(line, "```")) {
    if (!contains(line, " ")) line = {};  // only a language's name, as in ```text
    return true;
  }
  if (first == 'E' && skip(line, "E   ")) return true;
  if (skip_python_glog_columns(line, prefixes)) return true;
  return line.size() > 1 && line[1] == '/' && skip_logcat_columns(line, prefixes);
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

Prefixes strip_each_prefix(std::string_view& line) {
  Prefixes prefixes;
  while (!line.empty() && skip_margin(line, prefixes)) {
  }
  while (line.ends_with("```")) line.remove_suffix(3);
  prefixes.has_error_level = prefixes.has_error_level || starts_with_glog_error(line);
  return prefixes;
}

}  // namespace tvtriage
