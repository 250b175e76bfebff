#include "triage/diagnosis/findings.h"

#include <fmt/format.h>

#include <algorithm>

namespace tvtriage {
namespace {

constexpr std::size_t kMaxEvidence = 3;
constexpr std::size_t kAlwaysListed = 10;
constexpr std::size_t kMaxAttributions = 200;
constexpr std::size_t kMaxTaskCounts = 100000;
constexpr std::uint64_t kOtherVariants = ~std::uint64_t{0};

int urgency(const Diagnosis& diagnosis) {
  if (diagnosis.scope == Scope::kExpected) return 0;
  if (!diagnosis.known()) return 1;
  return diagnosis.scope == Scope::kSetup ? 3 : 2;
}

// Adds another evidence line only if its facts differ from those already shown.
void add_evidence(Diagnosis& shown, const Diagnosis& further) {
  if (further.evidence.empty() || further.facts == shown.facts) return;
  const Evidence& line = further.evidence.front();
  const auto repeats = [&](const Evidence& evidence) { return evidence.text == line.text; };
  if (std::none_of(shown.evidence.begin(), shown.evidence.end(), repeats)) {
    shown.evidence.push_back(line);
  }
}

}  // namespace

Diagnosis about(std::string_view subject, Diagnosis diagnosis) {
  for (Evidence& evidence : diagnosis.evidence) {
    evidence.where = fmt::format("{}, {}", subject, evidence.where);
  }
  return diagnosis;
}

std::size_t FindingCollector::group_of(Kind kind, const std::function<Diagnosis()>& explain) {
  auto found = hashes_[Kind::Hash()(kind) % hashes_.size()] ? index_by_kind_.find(kind)
                                                            : index_by_kind_.end();
  if (found == index_by_kind_.end() && groups_.size() >= kMaxFindings && kind.variant != 0) {
    overflowed_ = true;
    kind.variant = kOtherVariants;
    found = index_by_kind_.find(kind);
  }
  if (found == index_by_kind_.end()) {
    Diagnosis diagnosis = explain();
    if (kind.variant == kOtherVariants) {
      diagnosis.variant = kind.variant;
      for (const std::string& fact : kind.cause->distinct_by) diagnosis.facts.erase(fact);
    }
    adopt({std::move(diagnosis)});
    return groups_.size() - 1;
  }
  Group& group = groups_[found->second];
  Diagnosis& shown = group.finding.diagnosis;
  if (group.explanations_left > 0 && shown.known() && shown.evidence.size() < kMaxEvidence) {
    --group.explanations_left;
    add_evidence(shown, explain());
  }
  return found->second;
}

void FindingCollector::adopt(Finding finding) {
  hashes_.set(Kind::Hash()(finding.diagnosis) % hashes_.size());
  index_by_kind_.emplace(finding.diagnosis, groups_.size());
  groups_.push_back({std::move(finding)});
}

Finding& FindingCollector::add_to_finding(const Occurrence& occurrence,
                                          const std::function<Diagnosis()>& explain) {
  Finding& finding = groups_[group_of(occurrence.kind, explain)].finding;
  finding.count += occurrence.count;
  if (occurrence.count > 0 &&
      (task_counts_ < kMaxTaskCounts || finding.count_by_task.contains(occurrence.task))) {
    const auto [of_task, is_new] = finding.count_by_task.try_emplace(occurrence.task);
    of_task->second += occurrence.count;
    task_counts_ += is_new ? 1 : 0;
  }
  for (std::int64_t i = 0; i < occurrence.count; ++i, ++listed_) {
    if (listed_ >= kMaxListedCandidates && finding.candidates.size() >= kAlwaysListed) break;
    finding.candidates.push_back(occurrence.first + i);
  }
  return finding;
}

void FindingCollector::add(Occurrence occurrence, const std::function<Diagnosis()>& explain) {
  // Use the finding's variant, which differs from the occurrence's past kMaxFindings.
  occurrence.kind.variant = add_to_finding(occurrence, explain).diagnosis.variant;
  history_.add_failure(occurrence);
}

Finding& FindingCollector::add_diagnosed(const Kind& kind, std::int64_t number, std::int64_t task,
                                         const std::function<Diagnosis()>& explain) {
  return add_to_finding({kind, number, 1, task}, explain);
}

Finding& FindingCollector::add_of_run(const Diagnosis& diagnosis) {
  return add_to_finding({diagnosis}, [&] { return diagnosis; });
}

void FindingCollector::attach(const Kind& kind, const std::vector<Attribution>& attributions) {
  const auto found = index_by_kind_.find(kind);
  if (found == index_by_kind_.end()) return;
  std::vector<Attribution>& known = groups_[found->second].finding.attributions;
  for (const Attribution& attribution : attributions) {
    if (known.size() < kMaxAttributions) known.push_back(attribution);
  }
}

void FindingCollector::attach(const Kind& kind, const Recurrence& recurrence) {
  const auto found = index_by_kind_.find(kind);
  if (found != index_by_kind_.end())
    groups_[found->second].finding.recurrences.push_back(recurrence);
}

bool FindingCollector::has(const Kind& kind) const { return index_by_kind_.contains(kind); }

bool FindingCollector::has_cause(const Signature& cause) const {
  return std::any_of(groups_.begin(), groups_.end(),
                     [&](const Group& group) { return group.finding.diagnosis.cause == &cause; });
}

bool FindingCollector::has_known_cause() const {
  return std::any_of(groups_.begin(), groups_.end(), [](const Group& group) {
    const Diagnosis& diagnosis = group.finding.diagnosis;
    return diagnosis.known() && !diagnosis.generic && diagnosis.scope != Scope::kExpected;
  });
}

std::vector<Finding> FindingCollector::take(const Catalogue& catalogue) {
  std::vector<Finding> findings;
  for (Group& group : groups_) {
    history_.check_scope(group.finding.diagnosis);
    history_.name_victims(group.finding.diagnosis, catalogue);
    findings.push_back(std::move(group.finding));
  }
  *this = {};
  std::stable_sort(findings.begin(), findings.end(), [](const Finding& a, const Finding& b) {
    return std::pair(urgency(a.diagnosis), a.count) > std::pair(urgency(b.diagnosis), b.count);
  });
  return findings;
}

}  // namespace tvtriage
