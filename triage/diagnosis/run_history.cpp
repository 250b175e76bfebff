#include "triage/diagnosis/run_history.h"

#include <algorithm>

#include "base/text.h"

namespace tvtriage {
namespace {

constexpr std::size_t kMaxCulprits = 10;
constexpr std::size_t kMaxKindsOfTask = 10;
constexpr std::size_t kMaxOpenTasks = 10000;

}  // namespace

void RunHistory::add_failure(const Occurrence& failure) {
  const Kind& kind = failure.kind;
  if (failure.count == 0) return;
  if (kind.sticky) {
    Damage& damage = damage_[kind.cause][kind.variant];
    if (failure.while_allocating) {
      damage.victims += failure.count;
    } else if (damage.culprits.size() < kMaxCulprits) {
      damage.culprits.push_back(failure.first);
    }
  }
  if (kind.scope != Scope::kSetup) return;
  if (setup_kinds_by_task_.size() > kMaxOpenTasks) setup_kinds_by_task_.clear();
  std::vector<Kind>& open = setup_kinds_by_task_[failure.task];
  if (open.size() < kMaxKindsOfTask && !disproved_.contains(kind)) index_of(kind, open);
}

void RunHistory::add_pass(std::int64_t task) {
  if (setup_kinds_by_task_.empty()) return;
  if (const auto open = setup_kinds_by_task_.extract(task))
    disproved_.insert(open.mapped().begin(), open.mapped().end());
}

void RunHistory::check_scope(Diagnosis& diagnosis) const {
  if (disproved_.contains(diagnosis)) diagnosis.scope = Scope::kCandidate;
}

void RunHistory::name_victims(Diagnosis& diagnosis, const Catalogue& catalogue) const {
  const auto of_cause = damage_.find(diagnosis.cause);
  if (of_cause == damage_.end() || !of_cause->second.contains(diagnosis.variant) ||
      diagnosis.facts.contains("victims"))
    return;
  const auto& [culprits, victims] = of_cause->second.at(diagnosis.variant);
  if (!culprits.empty()) diagnosis.facts["culprits"] = culprits;
  if (victims == 0) return;
  diagnosis.facts["victims"] = victims;
  diagnosis.advice =
      catalogue.general_advice(culprits.empty() ? "victims-of-unseen-kernel" : "victims", {},
                               {{"culprit", culprits.empty() ? 0 : culprits.front()},
                                {"victims", counted(victims, "candidate")},
                                {"advice", diagnosis.advice}});
}

}  // namespace tvtriage
