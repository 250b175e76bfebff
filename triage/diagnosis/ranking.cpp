#include "triage/diagnosis/ranking.h"

#include <algorithm>

#include "triage/matching/situations.h"

namespace tvtriage {
namespace {

enum class Damage { kExpected, kIgnorable, kRare, kMany, kWholeTask, kEndedRun, kSetup };

// At most a tenth of each task that it touches, in tasks that mostly pass.
bool is_rare(const Finding& finding, const TaskLookup& task) {
  constexpr std::int64_t kOneIn = 10;
  const auto is_rare_in = [&](const auto& share) {
    const Counts& counts = task(share.first).counts;
    return share.second * kOneIn <= counts.total && 2 * counts.passed() > counts.total;
  };
  return !finding.count_by_task.empty() &&
         std::all_of(finding.count_by_task.begin(), finding.count_by_task.end(), is_rare_in);
}

// Such a failure casts doubt on the candidates that passed, or keeps the run from going on.
bool is_harmful(const Diagnosis& diagnosis) {
  return diagnosis.sticky || diagnosis.cause->has(Trait::kKernelFault) ||
         diagnosis.scope == Scope::kSetup;
}

Damage damage_of(const Finding& finding, bool run_has_pass, const TaskLookup& task) {
  const Diagnosis& diagnosis = finding.diagnosis;
  if (diagnosis.scope == Scope::kExpected) return Damage::kExpected;
  if (diagnosis.scope == Scope::kSetup && diagnosis.known()) return Damage::kSetup;
  if (finding.ended_run && !diagnosis.lacks_message && run_has_pass) return Damage::kEndedRun;
  if (finding.ended_run || !run_has_pass) return Damage::kWholeTask;
  const bool says_why = !diagnosis.lacks_message && !diagnosis.generic && !diagnosis.cut_off;
  if (says_why && std::any_of(finding.count_by_task.begin(), finding.count_by_task.end(),
                              [&](const auto& share) { return task(share.first).is_empty(); }))
    return Damage::kWholeTask;
  if (!is_rare(finding, task)) return Damage::kMany;
  return is_harmful(diagnosis) ? Damage::kRare : Damage::kIgnorable;
}

}  // namespace

void rank_findings(std::vector<Finding>& findings, bool run_has_pass, const TaskLookup& task) {
  using Rank = std::tuple<Damage, bool, std::int64_t>;
  std::vector<std::pair<Rank, Finding>> ranked;
  for (Finding& finding : findings) {
    const Damage damage = damage_of(finding, run_has_pass, task);
    finding.safe_to_ignore = damage == Damage::kIgnorable;
    // That a command or a pass failed, with nothing on why, says no more than an unknown error.
    const bool is_known = finding.diagnosis.known() &&
                          finding.diagnosis.situation != kReasonInOutput &&
                          (finding.count > 0 || !finding.diagnosis.lacks_message);
    const Rank rank(damage, is_known, finding.count);
    ranked.emplace_back(rank, std::move(finding));
  }
  std::stable_sort(ranked.begin(), ranked.end(),
                   [](const auto& a, const auto& b) { return a.first > b.first; });
  findings.clear();
  for (auto& [rank, finding] : ranked) findings.push_back(std::move(finding));
}

}  // namespace tvtriage
