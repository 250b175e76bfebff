#include "triage/diagnosis/early_warning.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace tvtriage {
namespace {

constexpr double kChanceOfSilence = 0.001;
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

// A phone that sleeps leaves no message of its own. One slow or crashing family of configs looks
// the same for a batch, unless the failures come before any kernel is loaded.
std::optional<Finding> EarlyWarning::device_gone(const std::vector<Candidate>& batch,
                                                 const std::vector<Finding>& findings) {
  const auto is_silence = [](const Finding& finding) {
    return finding.diagnosis.cause->id == "rpc-session-lost" ||
           finding.diagnosis.cause->id == "run-timeout";
  };
  if (!std::all_of(findings.begin(), findings.end(), is_silence)) {
    silent_batches_ = 0;
    return std::nullopt;
  }
  if (silent_batches_++ == 0) chance_of_silence_ = 1;
  const History& history = histories_[batch.front().task];
  const double failure_rate = static_cast<double>(history.failures + 1) /
                              static_cast<double>(history.passes + history.failures + 2);
  if (history.passes > 0) chance_of_silence_ *= std::pow(failure_rate, batch.size());
  const bool before_kernels =
      batch.size() > 1 && std::all_of(batch.begin(), batch.end(), [](const Candidate& each) {
        return each.step == Step::kConnect || each.step == Step::kUpload;
      });
  if (!before_kernels && (silent_batches_ < 2 || chance_of_silence_ > kChanceOfSilence))
    return std::nullopt;
  Finding finding = findings.front();
  finding.diagnosis.scope = Scope::kSetup;
  finding.diagnosis.confidence = Confidence::kLikely;
  finding.diagnosis.advice =
      "The device has stopped answering, whatever the config. Check that it is awake and on the "
      "network, that its RPC app is in the foreground, and restart its server.";
  return finding;
}

std::optional<Finding> EarlyWarning::check(const Bundle& bundle,
                                           const std::vector<std::int64_t>& numbers) {
  std::vector<Candidate> batch;
  for (const std::int64_t number : numbers) {
    Candidate candidate = bundle.candidate(number);
    if (candidate.outcome == Outcome::kFailed) {
      batch.push_back(std::move(candidate));
    } else if (candidate.outcome == Outcome::kPassed) {
      ++histories_[candidate.task].passes;
      passes_[candidate.task] = number;
    }
  }
  if (batch.empty() || batch.size() < numbers.size()) {
    for (const Candidate& candidate : batch) ++histories_[candidate.task].failures;
    silent_batches_ = 0;
    return std::nullopt;
  }
  CandidateRanges ranges;
  for (const std::int64_t number : numbers) ranges.emplace_back(number, number);
  for (const auto& [task, number] : passes_) ranges.emplace_back(number, number);
  Diagnoser diagnoser(bundle, catalogue_, device_, ranges);
  FindingCollector collector;
  for (const Candidate& candidate : batch) {
    const Diagnosis diagnosis = *diagnoser.diagnose(candidate);
    collector.add({diagnosis, candidate.number, 1},
                  [&] { return about(fmt::format("candidate {}", candidate.number), diagnosis); });
  }
  const std::vector<Finding> findings = collector.take();
  std::optional<Finding> finding = device_gone(batch, findings);
  if (!finding) finding = set_up_finding(findings);
  const bool all_oversized = std::all_of(findings.begin(), findings.end(), [](const Finding& each) {
    return each.diagnosis.facts.contains("requested");
  });
  if (!finding && all_oversized && batch.size() >= kLeastOversized &&
      !passes_.contains(batch.back().task)) {
    if (const std::optional<Diagnosis> target = diagnoser.check_target(batch.back()))
      finding = Finding{*target, numbers, std::ssize(numbers)};
  }
  const auto known = std::ssize(reported_);
  return finding && index_of(finding->diagnosis, reported_) == known ? finding : std::nullopt;
}

}  // namespace tvtriage
