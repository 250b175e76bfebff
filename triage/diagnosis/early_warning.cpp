#include "triage/diagnosis/early_warning.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace tvtriage {
namespace {

constexpr std::size_t kLeastOversized = 8;  // a few oversized kernels say little of the next

constexpr double kShortestStreak = 4;
// A search may reject many configs in a row before it finds a valid one.
constexpr double kWeightOfExpected = 1.0 / 50;
constexpr double kChanceOfFalseAlarm = 0.001;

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

EarlyWarning::Streak EarlyWarning::current_streak() {
  Streak streak;
  double weight = 0;
  double passes = 0;
  double failures = 0;  // before the streak
  for (const RunSurvey::Entry& entry : diagnoser_->survey().entries()) {
    if (entry.outcome == Outcome::kPassed) {
      ++passes;
      failures += static_cast<double>(streak.length);
      streak = {entry.number};
      weight = 0;
    } else if (const std::optional<Kind> kind = diagnoser_->kind_of(entry)) {
      ++streak.length;
      weight += kind->scope == Scope::kExpected ? kWeightOfExpected : 1;
    }
  }
  const double chance = std::pow((failures + 1) / (passes + failures + 2), streak.length);
  streak.is_alarming = weight >= kShortestStreak && (passes == 0 || chance <= kChanceOfFalseAlarm);
  return streak;
}

std::optional<EarlyWarning::Warning> EarlyWarning::check(const Bundle& bundle,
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
    collector.add_diagnosed(diagnosis, candidate.number, candidate.task, [&] {
      return about(fmt::format("candidate {}", candidate.number), diagnosis);
    });
  }
  const std::vector<Finding> findings = collector.take(catalogue_);
  std::optional<Finding> finding = set_up_finding(findings);
  if (!finding) finding = overstated_target(findings, batch);
  const auto known = std::ssize(reported_);
  const bool is_new = finding && index_of(finding->diagnosis, reported_) == known;
  if (finding && !is_new) return std::nullopt;

  const Streak streak = current_streak();
  if (!is_new && (!streak.is_alarming || reported_streak_ == streak.last_pass)) return std::nullopt;
  reported_streak_ = streak.last_pass;
  if (is_new) return Warning{std::move(*finding)};
  const auto commonest =
      std::max_element(findings.begin(), findings.end(), [](const Finding& a, const Finding& b) {
        return std::pair(a.diagnosis.scope != Scope::kExpected, a.count) <
               std::pair(b.diagnosis.scope != Scope::kExpected, b.count);
      });
  return Warning{*commonest, streak.length};
}

}  // namespace tvtriage
