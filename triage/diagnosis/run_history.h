#pragma once

#include <cstdint>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "triage/matching/diagnosis.h"

namespace tvtriage {

// Consecutive candidates that failed in one way; with `count` 0, a failure of the run.
struct Occurrence {
  Kind kind;
  std::int64_t first = 0;
  std::int64_t count = 0;
  std::int64_t task = 0;
  bool while_allocating = false;
};

// The order of a run's passes and failures, and the two rules that follow from it alone. Bundles
// and logs share it. Its memory is bounded, since a log may be endless.
class RunHistory {
 public:
  void add_failure(const Occurrence& failure);
  void add_pass(std::int64_t task);

  // A set-up fault fails everything from then on, so a later pass in the task disproves it.
  void check_scope(Diagnosis& diagnosis) const;
  // After a sticky error, an allocation fails only because an earlier kernel broke the device.
  void name_victims(Diagnosis& diagnosis, const Catalogue& catalogue) const;

 private:
  struct Damage {
    std::vector<std::int64_t> culprits;  // the first few that failed while they ran
    std::int64_t victims = 0;
  };

  std::unordered_map<std::int64_t, std::vector<Kind>> setup_kinds_by_task_;  // since its last pass
  std::unordered_set<Kind, Kind::Hash> disproved_;
  std::unordered_map<const Signature*, std::unordered_map<std::uint64_t, Damage>> damage_;
};

}  // namespace tvtriage
