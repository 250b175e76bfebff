#include "triage/logs/log_results.h"

#include <fmt/format.h>

#include <algorithm>

namespace tvtriage {

LogResults::LogResults(const Catalogue& catalogue, TriageBuilder& builder)
    : catalogue_(catalogue), builder_(builder), unattributed_(catalogue), error_(catalogue) {
  error_.log_start = &unattributed_.log_start();
}

void LogResults::start_file(const std::string& name) {
  file_ = name;
  unattributed_.start_file(name);
}

void LogResults::add_passed(std::int64_t count, std::int64_t task, BestCandidate best) {
  if (count <= 0) return;
  const std::int64_t first = builder_.count({count}, task);
  builder_.task(task).best.offer(first - 1 + best.candidate, best.seconds);
  builder_.findings.add_pass(task);
  unattributed_.note_progress();
}

void LogResults::add_unreported(std::int64_t count, std::int64_t task, bool some_passed) {
  if (count <= 0) return;
  builder_.count({.total = count, .unreported = count}, task);
  if (some_passed) builder_.task(task).some_passed = true;
}

Occurrence LogResults::count_failed(const Kind& kind, std::int64_t count, std::int64_t task) {
  return {kind, builder_.count({count, count}, task), count, task};
}

Kind LogResults::add_failed(ErrorBlock& block, TrialName name, std::int64_t task) {
  std::swap(error_.block, block);
  block.clear();
  error_.only_an_outcome = false;
  unattributed_.note_failure(error_.block);
  error_.diagnose();
  const std::unique_ptr<DiagnosedError> cause =
      error_.kind().cause->symptom ? unattributed_.take_cause_of(error_) : nullptr;
  Occurrence occurrence = count_failed(cause ? cause->kind() : error_.kind(), 1, task);
  occurrence.while_allocating = occurrence.kind.sticky && error_.raised_while_allocating();
  const auto explain = [&] {
    std::string subject = fmt::format("candidate {}", occurrence.first);
    if (name.number != occurrence.first) subject += fmt::format(" ({}{})", name.label, name.number);
    if (!cause) return error_.explain(file_, subject);
    // Only their order in the log links the cause to this failure, so it is at best likely.
    Diagnosis diagnosis = cause->explain_with(error_, file_, subject);
    diagnosis.confidence = std::max(diagnosis.confidence, Confidence::kLikely);
    return diagnosis;
  };
  builder_.findings.add(occurrence, std::cref(explain));
  return occurrence.kind;
}

std::optional<Kind> LogResults::add_failed_silently(std::int64_t count, std::string_view outcome,
                                                    std::int64_t line, std::int64_t task) {
  if (count <= 0) return std::nullopt;
  const auto diagnose = [&] {
    error_.block.clear();
    error_.block.add(outcome, line, catalogue_);
    error_.only_an_outcome = true;
    error_.diagnose();
  };
  auto known = kind_of_outcome_.find(outcome);
  if (known == kind_of_outcome_.end()) {
    diagnose();
    known = kind_of_outcome_.emplace(outcome, error_.kind()).first;
  }
  const Occurrence occurrence = count_failed(known->second, count, task);
  const auto explain = [&] {
    diagnose();
    return error_.explain(file_, fmt::format("candidate {}", occurrence.first));
  };
  builder_.findings.add(occurrence, std::cref(explain));
  return occurrence.kind;
}

}  // namespace tvtriage
