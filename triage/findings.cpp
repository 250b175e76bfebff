#include "triage/findings.h"

#include <fmt/core.h>

#include <algorithm>

namespace tvtriage {
namespace {

constexpr std::size_t kMaxEvidence = 3;

std::string key_of(const Diagnosis& diagnosis) {
  std::string key = fmt::format("{}\n{}", diagnosis.cause->id, name_of(diagnosis.scope));
  for (const std::string& fact : diagnosis.cause->distinct_by) {
    key += "\n" + plain_text(member(diagnosis.facts, fact));
  }
  return key;
}

Evidence about(std::string_view subject, const Evidence& evidence) {
  return {fmt::format("{}, {}", subject, evidence.where), evidence.text};
}

int urgency(const Diagnosis& diagnosis) {
  if (diagnosis.scope == Scope::kExpected) return 0;
  if (!diagnosis.known()) return 1;
  return diagnosis.scope == Scope::kSetup ? 3 : 2;
}

}  // namespace

void FindingCollector::add(const Diagnosis& diagnosis, std::string_view subject,
                           std::optional<std::int64_t> candidate) {
  const auto [entry, is_new] = index_by_key_.emplace(key_of(diagnosis), findings_.size());
  if (is_new) findings_.push_back({diagnosis});
  Finding& finding = findings_[entry->second];
  if (candidate) finding.candidates.push_back(*candidate);
  std::vector<Evidence>& shown = finding.diagnosis.evidence;
  if (is_new) {
    for (Evidence& evidence : shown) evidence = about(subject, evidence);
    return;
  }
  // A further line is worth showing only if it brings other figures.
  if (shown.size() >= kMaxEvidence || diagnosis.evidence.empty()) return;
  const Evidence& line = diagnosis.evidence.front();
  const auto repeats = [&](const Evidence& evidence) { return evidence.text == line.text; };
  if (diagnosis.facts != finding.diagnosis.facts &&
      std::none_of(shown.begin(), shown.end(), repeats)) {
    shown.push_back(about(subject, line));
  }
}

void sort_findings(std::vector<Finding>& findings) {
  std::stable_sort(findings.begin(), findings.end(), [](const Finding& a, const Finding& b) {
    return std::pair(urgency(a.diagnosis), a.candidates.size()) >
           std::pair(urgency(b.diagnosis), b.candidates.size());
  });
}

}  // namespace tvtriage
