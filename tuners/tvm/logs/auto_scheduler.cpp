#include "tuners/tvm/logs/auto_scheduler.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "base/text.h"

namespace tvtriage {
namespace {

bool is_step(char byte) { return byte == '.' || byte == '*'; }

// The next output follows the marks directly, and may start with "Time" or "Error".
std::size_t length_of_marks(std::string_view text) {
  std::size_t length = 0;
  while (length < text.size() && is_step(text[length])) {
    ++length;
    const std::string_view next = text.substr(length, 2);
    const bool starts_word = next.size() == 2 && next[1] >= 'a' && next[1] <= 'z';
    if ((next.starts_with('E') || next.starts_with('T')) && !starts_word) ++length;
  }
  return length;
}

}  // namespace

void AutoSchedulerReader::start_batch(std::int64_t size) {
  finish_batch();
  batch_.announced = size;
}

void AutoSchedulerReader::count_marks(std::string_view marks) {
  for (const char mark : marks) {
    if (mark == '.') {
      ++batch_.builds;
      batch_.running = false;
    } else if (mark == '*') {
      ++batch_.runs;
      ++batch_.passed;
      batch_.running = true;
    } else if (batch_.running) {
      --batch_.passed;
      ++batch_.failed[mark == 'E' ? kRunError : kRunTimeout];
    } else {
      ++batch_.failed[mark == 'E' ? kBuildError : kBuildTimeout];
    }
  }
}

void AutoSchedulerReader::read_marks(std::string_view& text, std::int64_t line) {
  const std::string_view marks = text.substr(0, length_of_marks(text));
  const std::string_view rest = text.substr(marks.size());
  if (marks.empty()) return;
  // A candidate that fails to build gets no star.
  const std::int64_t ended =
      batch_.runs + batch_.failed[kBuildError] + batch_.failed[kBuildTimeout];
  const bool expected = batch_.printed == 0 && ended < batch_.announced;
  if (!expected) {
    const auto failures = std::count_if(marks.begin(), marks.end(), std::not_fn(is_step));
    // With no batch announced, "..E..E." could as well be a test runner's.
    const bool is_tuners =
        marks.find_first_of("*T") != std::string_view::npos || contains(marks, ".E.E.E");
    if (failures == 0 || !is_tuners || marks.size() < 4) return;
    if (batch_.announced > 0 || batch_.runs > 0) finish_batch();
  } else if (marks.ends_with('.') && (rest.starts_with('/') || batch_.runs > 0)) {
    return;
  }
  if (batch_.line == 0) batch_.line = line;
  count_marks(marks);
  text = rest;
}

std::int64_t AutoSchedulerReader::read_result(const TunerLine& result, std::string_view error) {
  if (task_ == 0 || result.number <= last_result_) task_ = results_.new_task();
  last_result_ = result.number;
  ++batch_.printed;
  if (!result.failed) {
    --batch_.passed;
  } else if (error.starts_with("error_type:BuildTimeout")) {
    --batch_.failed[kBuildTimeout];
  } else if (error.starts_with("error_type:RunTimeout")) {
    --batch_.failed[kRunTimeout];
  } else {
    const bool at_build =
        error.starts_with("error_type:Inst") || contains(error.substr(0, 24), "Host");
    --batch_.failed[at_build ? kBuildError : kRunError];
  }
  return task_;
}

void AutoSchedulerReader::finish_batch() {
  constexpr std::array<std::string_view, kOutcomes> kOutcomeTexts = {
      "progress mark .E: an error while building", "progress mark *E: an error while running",
      "progress mark .T: error_type:BuildTimeoutError",
      "progress mark *T: error_type:RunTimeoutError"};
  const Batch batch = std::exchange(batch_, {});
  std::int64_t left = batch.announced > 0 ? batch.announced : std::max(batch.builds, batch.runs);
  left -= batch.printed;
  for (std::size_t outcome = 0; outcome < kOutcomes && left > 0; ++outcome) {
    const std::int64_t count = std::clamp<std::int64_t>(batch.failed[outcome], 0, left);
    results_.add_failed_silently(count, kOutcomeTexts[outcome], batch.line);
    left -= count;
  }
  if (left <= 0) return;
  const std::int64_t passed = std::clamp<std::int64_t>(batch.passed, 0, left);
  results_.add_passed(passed, 0);
  results_.add_unreported(left - passed);
}

}  // namespace tvtriage
