#include "triage/early_warning.h"

#include <fmt/core.h>

#include <algorithm>

namespace tvtriage {
namespace {

// As a device goes away, the candidates in flight show only a lost session or a time-out.
std::optional<Finding> set_up_finding(std::vector<Finding> findings) {
  const auto is_aside = [](const Finding& finding) {
    return finding.diagnosis.cause->symptom || finding.diagnosis.scope == Scope::kExpected;
  };
  std::int64_t others = 0;
  for (const Finding& finding : std::span(findings).subspan(1)) {
    if (!is_aside(finding)) return std::nullopt;
    others += finding.count;
  }
  const Diagnosis& first = findings.front().diagnosis;
  if (first.scope != Scope::kSetup || first.confidence == Confidence::kPossible ||
      others > findings.front().count)
    return std::nullopt;
  return std::move(findings.front());
}

}  // namespace

std::optional<Finding> EarlyWarning::check(const Bundle& bundle,
                                           const std::vector<std::int64_t>& numbers) {
  std::vector<Candidate> batch;
  for (const std::int64_t number : numbers) {
    Candidate candidate = bundle.candidate(number);
    if (candidate.outcome == Outcome::kFailed) {
      batch.push_back(std::move(candidate));
    } else if (candidate.outcome == Outcome::kPassed) {
      passes_[candidate.task] = candidate;
    }
  }
  if (batch.empty() || batch.size() < numbers.size()) return std::nullopt;
  Examiner examiner(bundle, catalogue_, device_, [&](const auto& visit) {
    for (const Candidate& candidate : batch) visit(candidate);
    for (const auto& [task, candidate] : passes_) visit(candidate);
  });
  FindingCollector collector;
  bool all_over_limits = true;
  for (const Candidate& candidate : batch) {
    const Diagnosis diagnosis = *examiner.diagnose(candidate);
    all_over_limits = all_over_limits && diagnosis.facts.contains("requested");
    collector.add({diagnosis, candidate.number, 1},
                  [&] { return about(fmt::format("candidate {}", candidate.number), diagnosis); });
  }
  std::optional<Finding> finding = set_up_finding(collector.take());
  // One oversized kernel says little of the next.
  if (!finding && all_over_limits && batch.size() > 1) {
    if (const std::optional<Diagnosis> target = examiner.check_target(batch.back()))
      finding = Finding{*target, numbers, std::ssize(numbers)};
  }
  const auto known = std::ssize(reported_);
  return finding && index_of(finding->diagnosis, reported_) == known ? finding : std::nullopt;
}

}  // namespace tvtriage
