#include "tuners/tvm/logs/auto_scheduler.h"

#include <algorithm>
#include <functional>
#include <utility>

#include <array>
#include "base/text.h"

namespace tvtriage {
namespace {

bool is_step(char byte) { return byte == '.' || byte == '*'; }

// Other output follows the marks directly, and its first word may start with their letters.
bool starts_word(std::string_view text) {
  return (text.size() > 1 && text[1] >= 'a' && text[1] <= 'z') ||
         starts_with_any(text, {"ERROR", "TVM", "E0", "E1", "E/"});
}

std::size_t length_of_marks(std::string_view text) {
  std::size_t length = 0;
  while (length < text.size() && is_step(text[length])) {
    const std::string_view next = text.substr(++length);
    if ((next.starts_with('E') || next.starts_with('T')) && !starts_word(next)) ++length;
  }
  // glibc frames its messages in stars: "*** stack smashing detected ***".
  const std::string_view rest = text.substr(length);
  if (text.substr(0, length).ends_with("***") && rest.starts_with(' ') && contains(rest, " ***"))
    length -= 3;
  // A relative path, as in "./tune.sh".
  return text.substr(0, length).ends_with('.') && rest.starts_with('/') ? length - 1 : length;
}

}  // namespace

void AutoSchedulerReader::start_batch(std::int64_t size) {
  finish_batch();
  batch_.announced = size;
}

std::int64_t AutoSchedulerReader::runs_to_come() const {
  return batch_.printed > 0 ? 0 : batch_.announced - batch_.failed_builds - std::ssize(batch_.runs);
}

void AutoSchedulerReader::count_marks(std::string_view marks, std::int64_t line) {
  constexpr std::size_t kLargestBatch = 1000000;
  if (batch_.builds.size() + batch_.runs.size() > kLargestBatch) finish_batch();
  if (batch_.line == 0) batch_.line = line;
  bool is_run = false;
  for (const char mark : marks) {
    if (is_step(mark)) {
      is_run = mark == '*';
      (is_run ? batch_.runs : batch_.builds).push_back(kFine);
    } else if (is_run) {
      batch_.runs.back() = mark == 'E' ? kRunError : kRunTimeout;
    } else {
      batch_.builds.back() = mark == 'E' ? kBuildError : kBuildTimeout;
      ++batch_.failed_builds;
    }
  }
}

void AutoSchedulerReader::read_marks(std::string_view& text, std::int64_t line) {
  const std::string_view marks = text.substr(0, length_of_marks(text));
  if (marks.empty()) return;
  if (runs_to_come() <= 0) {
    const auto failures = std::count_if(marks.begin(), marks.end(), std::not_fn(is_step));
    // With no batch announced, "..E..E." could as well be a test runner's.
    const bool is_tuners =
        marks.find_first_of("*T") != std::string_view::npos || contains(marks, ".E.E.E");
    if (failures == 0 || !is_tuners || marks.size() < 4) return;
    if (batch_.announced > 0 || !batch_.runs.empty()) finish_batch();
  } else if (marks.ends_with('.') && !batch_.runs.empty()) {
    return;
  }
  count_marks(marks, line);
  text.remove_prefix(marks.size());
}

// Dots also end sentences, so only the marks of runs are taken.
void AutoSchedulerReader::find_trailing_marks(std::string_view text, std::int64_t line) {
  if (runs_to_come() <= 0) return;
  if (!contains(text, "*")) return;
  text = text.substr(0, text.find("Time elapsed for measurement"));
  const std::size_t start = text.find('*', text.find_last_not_of("*ET") + 1);
  if (start == std::string_view::npos || start == 0 || text[start - 1] == ' ') return;
  const std::string_view marks = text.substr(start);
  if (length_of_marks(marks) == marks.size() &&
      std::count(marks.begin(), marks.end(), '*') <= runs_to_come())
    count_marks(marks, line);
}

std::int64_t AutoSchedulerReader::read_result(const TunerLine& result) {
  if (task_ == 0 || result.number <= last_result_) task_ = results_.new_task();
  last_result_ = result.number;
  ++batch_.printed;
  batch_.printed_failures += result.failed ? 1 : 0;
  return task_;
}

void AutoSchedulerReader::add_trials(Outcome outcome, std::int64_t count, std::int64_t line) {
  constexpr std::array<std::string_view, 4> kFailureTexts = {
      "progress mark .E: an error while building", "progress mark *E: an error while running",
      "progress mark .T: error_type:BuildTimeoutError",
      "progress mark *T: error_type:RunTimeoutError"};
  if (outcome == kFine) return results_.add_passed(count, task_);
  if (outcome == kUnreported) return results_.add_unreported(count, task_);
  results_.add_failed_silently(count, kFailureTexts[outcome], line, task_);
}

void AutoSchedulerReader::finish_batch() {
  const Batch batch = std::exchange(batch_, {});
  const std::int64_t marked = std::max<std::int64_t>(std::ssize(batch.builds),
                                                     std::ssize(batch.runs) + batch.failed_builds);
  const std::int64_t size = batch.announced > 0 ? batch.announced : marked;
  // Other output may have added dots. Dropping those keeps every failed build in the count.
  std::int64_t spare_dots = std::ssize(batch.builds) - size;
  auto build = batch.builds.begin();
  auto run = batch.runs.begin();
  std::int64_t left = size - batch.printed;
  std::int64_t printed_failures = batch.printed_failures;
  std::int64_t printed_passes = batch.printed - printed_failures;
  Outcome streak = kFine;
  std::int64_t streak_length = 0;
  for (std::int64_t trial = 0; trial < std::min(size, marked) && left > 0; ++trial) {
    while (spare_dots > 0 && build != batch.builds.end() && *build == kFine &&
           batch.failed_builds > 0) {
      ++build;
      --spare_dots;
    }
    Outcome outcome = build == batch.builds.end() ? kFine : *build++;
    if (outcome == kFine) outcome = run == batch.runs.end() ? kUnreported : *run++;
    if (outcome == kUnreported && batch.printed > 0) continue;
    if (std::int64_t& printed = outcome == kFine ? printed_passes : printed_failures; printed > 0) {
      --printed;
      continue;
    }
    if (outcome != streak) add_trials(streak, std::exchange(streak_length, 0), batch.line);
    streak = outcome;
    ++streak_length;
    --left;
  }
  add_trials(streak, streak_length, batch.line);
  add_trials(kUnreported, left, batch.line);
}

}  // namespace tvtriage
