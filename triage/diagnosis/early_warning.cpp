#include "triage/diagnosis/early_warning.h"

#include <fmt/core.h>

#include <algorithm>

namespace tvtriage {
namespace {

constexpr std::size_t kLeastOversized = 8;  // a few oversized kernels say little of the next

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

std::optional<Finding> EarlyWarning::overstated_target(const std::vector<Finding>& findings,
                                                       const std::vector<Candidate>& batch) {
  const auto is_oversized = [](const Finding& each) {
    return each.diagnosis.facts.contains("requested");
  };
  const auto is_pass_of_task = [&](const RunSurvey::Entry& each) {
    return each.task == batch.back().task && each.outcome == Outcome::kPassed;
  };
  if (batch.size() < kLeastOversized ||
      !std::all_of(findings.begin(), findings.end(), is_oversized))
    return std::nullopt;
  const auto& entries = diagnoser_->survey().entries();
  if (std::any_of(entries.begin(), entries.end(), is_pass_of_task)) return std::nullopt;
  const std::optional<Diagnosis> fault = diagnoser_->check_target(batch.back());
  return fault ? std::optional(Finding{*fault}) : std::nullopt;
}

std::optional<Finding> EarlyWarning::check(const Bundle& bundle,
                                           const std::vector<std::int64_t>& numbers) {
  if (numbers.empty()) return std::nullopt;
  if (!diagnoser_) diagnoser_.emplace(bundle, catalogue_, device_);
  diagnoser_->forget_from(*std::min_element(numbers.begin(), numbers.end()));
  std::vector<Candidate> batch;
  for (const std::int64_t number : numbers) {
    if (batch.emplace_back(bundle.candidate(number)).outcome != Outcome::kFailed)
      return std::nullopt;
  }
  FindingCollector collector;
  for (const Candidate& candidate : batch) {
    const Diagnosis diagnosis = *diagnoser_->diagnose(candidate);
    collector.add_diagnosed(diagnosis, candidate.number, [&] {
      return about(fmt::format("candidate {}", candidate.number), diagnosis);
    });
  }
  const std::vector<Finding> findings = collector.take(catalogue_);
  std::optional<Finding> finding = set_up_finding(findings);
  if (!finding) finding = overstated_target(findings, batch);
  const auto known = std::ssize(reported_);
  return finding && index_of(finding->diagnosis, reported_) == known ? finding : std::nullopt;
}

}  // namespace tvtriage
