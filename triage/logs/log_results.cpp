#include "triage/logs/log_results.h"

#include <fmt/core.h>

#include <algorithm>

namespace tvtriage {

LogTally::LogTally(const Catalogue& catalogue, Tally& tally)
    : catalogue_(catalogue), tally_(tally), loose_(catalogue), error_(catalogue) {}

void LogTally::start_file(const std::string& name) {
  file_ = name;
  loose_.start_file(name);
}

void LogTally::add_passed(std::int64_t count, std::int64_t task) {
  if (count <= 0) return;
  tally_.counts.total += count;
  tally_.findings.add_pass(task);
  loose_.note_progress();
}

void LogTally::add_unreported(std::int64_t count) {
  if (count <= 0) return;
  tally_.counts.total += count;
  tally_.counts.unreported += count;
}

Occurrence LogTally::count_failed(const Kind& kind, std::int64_t count, std::int64_t task) {
  const Occurrence occurrence{kind, tally_.counts.total + 1, count, task};
  tally_.counts.total += count;
  tally_.counts.failed += count;
  return occurrence;
}

Kind LogTally::add_failed(ErrorBlock& block, TrialName name, std::int64_t task) {
  std::swap(error_.block, block);
  block.clear();
  error_.only_an_outcome = false;
  error_.judge();
  const std::unique_ptr<JudgedError> cause =
      error_.kind().cause->symptom ? loose_.take_cause_of(error_) : nullptr;
  Occurrence occurrence = count_failed(cause ? cause->kind() : error_.kind(), 1, task);
  occurrence.while_allocating = occurrence.kind.sticky && error_.raised_while_allocating();
  const auto explain = [&] {
    std::string subject = fmt::format("candidate {}", occurrence.first);
    if (name.number != occurrence.first) subject += fmt::format(" ({}{})", name.label, name.number);
    if (!cause) return error_.explain(file_, subject);
    // Only their order in the log ties the two together.
    Diagnosis diagnosis = cause->explain_with(error_, file_, subject);
    diagnosis.confidence = std::max(diagnosis.confidence, Confidence::kLikely);
    return diagnosis;
  };
  tally_.findings.add(occurrence, std::cref(explain));
  return occurrence.kind;
}

std::optional<Kind> LogTally::add_failed_silently(std::int64_t count, std::string_view outcome,
                                                  std::int64_t line) {
  if (count <= 0) return std::nullopt;
  error_.block.clear();
  error_.block.add(outcome, line, catalogue_);
  error_.only_an_outcome = true;
  error_.judge();
  const Occurrence occurrence = count_failed(error_.kind(), count, 0);
  tally_.findings.add(occurrence, [this, &occurrence] {
    return error_.explain(file_, fmt::format("candidate {}", occurrence.first));
  });
  return occurrence.kind;
}

}  // namespace tvtriage
