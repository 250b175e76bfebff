#include "triage/diagnosis/findings.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace tvtriage {
namespace {

constexpr std::size_t kMaxEvidence = 3;
constexpr std::size_t kAlwaysListed = 10;
constexpr std::size_t kMaxAttributions = 200;
constexpr std::size_t kMaxOpenTasks = 10000;
constexpr std::uint64_t kOtherVariants = ~std::uint64_t{0};

int urgency(const Diagnosis& diagnosis) {
  if (diagnosis.scope == Scope::kExpected) return 0;
  if (!diagnosis.known()) return 1;
  return diagnosis.scope == Scope::kSetup ? 3 : 2;
}

// A further line is worth showing only if it brings other figures.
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
  auto found =
      hashes_[KindHash()(kind) % hashes_.size()] ? index_by_kind_.find(kind) : index_by_kind_.end();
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
  hashes_.set(KindHash()(finding.diagnosis) % hashes_.size());
  index_by_kind_.emplace(finding.diagnosis, groups_.size());
  groups_.push_back({std::move(finding)});
}

void FindingCollector::add(const Occurrence& occurrence,
                           const std::function<Diagnosis()>& explain) {
  const std::size_t index = group_of(occurrence.kind, explain);
  Group& group = groups_[index];
  group.finding.count += occurrence.count;
  std::vector<std::int64_t>& listed = group.finding.candidates;
  for (std::int64_t i = 0; i < occurrence.count; ++i, ++listed_) {
    if (listed_ >= kMaxListedCandidates && listed.size() >= kAlwaysListed) break;
    listed.push_back(occurrence.first + i);
  }
  if (occurrence.count == 0) return;
  if (occurrence.kind.sticky && occurrence.while_allocating) {
    group.victims += occurrence.count;
  } else if (occurrence.kind.sticky && group.culprits.size() < kAlwaysListed) {
    group.culprits.push_back(occurrence.first);
  }
  if (occurrence.kind.scope == Scope::kSetup && !group.passed_later) {
    if (setup_groups_by_task_.size() > kMaxOpenTasks) setup_groups_by_task_.clear();
    std::vector<std::size_t>& open = setup_groups_by_task_[occurrence.task];
    if (open.size() < kAlwaysListed && std::find(open.begin(), open.end(), index) == open.end()) {
      open.push_back(index);
    }
  }
}

void FindingCollector::add_pass(std::int64_t task) {
  if (setup_groups_by_task_.empty()) return;
  if (const auto open = setup_groups_by_task_.extract(task)) {
    for (const std::size_t index : open.mapped()) groups_[index].passed_later = true;
  }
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

// An allocation touches no bad address: it only finds the device broken by an earlier kernel.
void FindingCollector::name_culprits(Group& group) {
  Diagnosis& diagnosis = group.finding.diagnosis;
  if (!group.culprits.empty()) diagnosis.facts["culprits"] = group.culprits;
  if (group.victims == 0) return;
  diagnosis.facts["victims"] = group.victims;
  const std::string start = group.culprits.empty()
                                ? "Look at the kernel that ran before"
                                : fmt::format("Start with candidate {}", group.culprits.front());
  diagnosis.advice = fmt::format("{}: {} failed only while allocating on the broken device. {}",
                                 start, counted(group.victims, "candidate"), diagnosis.advice);
}

std::vector<Finding> FindingCollector::take() {
  std::vector<Finding> findings;
  for (Group& group : groups_) {
    if (group.passed_later) group.finding.diagnosis.scope = Scope::kCandidate;
    name_culprits(group);
    findings.push_back(std::move(group.finding));
  }
  *this = {};
  std::stable_sort(findings.begin(), findings.end(), [](const Finding& a, const Finding& b) {
    return std::pair(urgency(a.diagnosis), a.count) > std::pair(urgency(b.diagnosis), b.count);
  });
  return findings;
}

}  // namespace tvtriage
