#include "tuners/tvm/logs/tuner_lines.h"

#include <algorithm>

#include <charconv>
#include "base/scanning.h"
#include "base/text.h"

namespace tvtriage {
namespace {

constexpr std::size_t kNearby = 96;
constexpr std::size_t kMaxConfigLength = 1000;
constexpr std::size_t kMaxDigits = 12;

bool is_blank(char byte) { return byte == ' ' || byte == '\t'; }

bool take_number(std::string_view& text, std::int64_t& number) {
  while (skip(text, " ")) {
  }
  std::int64_t value = 0;
  std::size_t digits = 0;
  for (; digits < text.size() && is_digit(text[digits]); ++digits) {
    if (digits == kMaxDigits) return false;
    value = value * 10 + (text[digits] - '0');
  }
  if (digits > 0) number = value;
  text.remove_prefix(digits);
  return digits > 0;
}

// Takes `label` and a number off the end of `text`.
bool take_last_number(std::string_view& text, std::string_view label, std::int64_t& number) {
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  std::size_t start = text.size();
  while (start > 0 && is_digit(text[start - 1])) --start;
  std::string_view digits = text.substr(start);
  text = text.substr(0, start);
  if (!text.ends_with(label) || !take_number(digits, number)) return false;
  text.remove_suffix(label.size());
  return true;
}

inline bool skip_past_nearby(std::string_view& text, std::string_view word) {
  const std::size_t at = text.substr(0, kNearby).find(word);
  if (at != kNone) text.remove_prefix(at + word.size());
  return at != kNone;
}

// The mean of "0.002, 0.003" at the start of `text`; 0 if there is no number.
double mean_at(std::string_view text) {
  double sum = 0;
  int count = 0;
  do {
    double value = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
    if (error != std::errc()) break;
    sum += value;
    ++count;
    text = {end, text.end()};
  } while (skip(text, ", "));
  return count == 0 ? 0 : sum / count;
}

bool starts_with_zero(std::string_view figure) {
  const auto* end = std::find_if(figure.begin(), figure.end(), [](char byte) {
    return byte != ' ' && byte != '0' && byte != '.';
  });
  return end == figure.end() || !is_digit(*end);
}

// No: 3  GFLOPS: 0.00/1.20  result: MeasureResult(costs=(0.002,), ...
// No: 3  GFLOPS: 0.00/1.20  result: Traceback ...
// No: 3  GFLOPS: 0.00 / 1.20  results: MeasureResult(error_type:...
bool read_numbered_result(std::string_view& before, std::string_view& after, TunerLine& line) {
  if (!before.empty() && !is_blank(before.back())) before.remove_suffix(1);  // the SI prefix
  if (!take_last_number(before, "No: ", line.number)) return false;
  line.failed = starts_with_zero(after);
  if (!skip_past_nearby(after, "result")) return true;
  line.of_auto_scheduler = skip(after, "s");
  skip(after, ": ");
  if (skip(after, "MeasureResult(costs=(") || skip(after, "MeasureResult(costs=[")) {
    line.failed = after.empty() || !is_digit(after.front()) || after.starts_with("1000000000");
    if (!line.failed) line.seconds = mean_at(after);
  } else if (!trim(after).empty()) {
    skip(after, "MeasureResult(");
    line.failed = !after.starts_with("cost:");
  }
  return true;
}

// [Task  1/12]  Current/Best:    0.00/   1.20 GFLOPS | Progress: (8/20) | 3.10 s
bool read_progress(std::string_view& before, std::string_view& after, TunerLine& line) {
  if (!skip_past_nearby(after, "/")) return false;
  line.failed = starts_with_zero(after);
  if (!skip_past_nearby(after, "Progress: (") || !take_number(after, line.number)) return false;
  skip_past_nearby(after, " s");
  std::string_view head = before.substr(before.size() - std::min<std::size_t>(before.size(), 20));
  if (const std::size_t at = head.find("[Task"); at != kNone) {
    before.remove_suffix(head.size() - at);
    head.remove_prefix(at + 5);
    take_number(head, line.task);
  }
  return true;
}

// [Task #1: name] Trial #3: Error in running:
// [Task #1: name] Trial #3: GFLOPs: 1.20. Time: ...
bool read_trial(std::string_view& before, std::string_view& after, TunerLine& line) {
  if (!take_number(after, line.number) || !skip(after, ": ")) return false;
  line.failed = skip(after, "Error in ");
  if (line.failed) skip_past_nearby(after, ":");
  if (!line.failed && !after.starts_with("GFLOP")) return false;
  if (std::string_view time = after; !line.failed && skip_past_nearby(time, "Time: "))
    line.seconds = mean_at(time) * (contains(time.substr(0, 24), " ms") ? 1e-3 : 1e-6);
  if (const std::size_t at = before.rfind('['); before.ends_with("] ") && at != kNone) {
    std::string_view task = before.substr(at, before.size() - at - 2);
    if (!skip(task, "[Task #") || !take_number(task, line.task)) return true;
    if (skip(task, ": ")) line.task_name = task;
    before = before.substr(0, at);
  }
  return true;
}

// <tab>[('tile_x', [2, 4]), ('unroll', 1)],None,17
bool read_config(std::string_view& before, std::string_view& after, TunerLine& line) {
  if (!take_number(after, line.number)) return false;
  const std::size_t start = before.size() - std::min(before.size(), kMaxConfigLength);
  before = before.substr(0, before.ends_with('[') ? before.size() - 1 : before.find("[('", start));
  return true;
}

bool read_marked(std::string_view& before, std::string_view& after, TunerLine& line) {
  switch (line.keyword) {
    case Keyword::kNumberedResult:
      return read_numbered_result(before, after, line);
    case Keyword::kProgress:
      return read_progress(before, after, line);
    case Keyword::kBatch:
      if (!skip(after, ":")) skip(after, ". (This may take a while)");
      return take_last_number(before, "Get ", line.number);
    case Keyword::kTrial:
      return read_trial(before, after, line);
    case Keyword::kSentToBuilder:
      return take_last_number(before, "Sending ", line.number);
    case Keyword::kBuildErrors:
      return take_number(after, line.number) && skip(after, " sample");
    case Keyword::kLoad:
      return after.starts_with('/') || after.starts_with("./") || after.substr(0, 2).ends_with(':');
    case Keyword::kTotalCost:
      return after.starts_with('=') || after.starts_with(':');
    case Keyword::kConfig:
      return read_config(before, after, line);
    default:
      return true;
  }
}

}  // namespace

std::optional<TunerLine> parse_tuner_line(std::string_view text, const FoundKeywords& keywords) {
  std::string_view before = text.substr(0, keywords.begin);
  std::string_view after = text.substr(keywords.end);
  TunerLine line{static_cast<Keyword>(keywords.id)};
  if (!read_marked(before, after, line)) return std::nullopt;
  line.begin = before.size();
  line.end = text.size() - after.size();
  return line;
}

}  // namespace tvtriage
