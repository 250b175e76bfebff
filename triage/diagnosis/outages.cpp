#include "triage/diagnosis/outages.h"

#include <cmath>

namespace tvtriage {
namespace {

constexpr double kLargestChance = 0.001;

// Of the batches in which something passed.
struct FailureRate {
  double passes = 0;
  double failures = 0;

  double chance_that_all_fail(std::int64_t count) const {
    return passes == 0 ? 1 : std::pow((failures + 1) / (passes + failures + 2), count);
  }
};

}  // namespace

void BatchOutcome::add_failure(const Kind& kind, std::optional<Step> step) {
  ++failures;
  const bool is_silence = kind.cause->has(Trait::kNoAnswer);
  got_no_answer = got_no_answer && is_silence;
  failed_in_setup = failed_in_setup && (is_silence || kind.scope == Scope::kSetup);
  failed_before_loading =
      failed_before_loading && (step == Step::kConnect || step == Step::kUpload);
}

// One slow or crashing family of configs can fail a whole batch, so it takes two, unless the
// failures come before any kernel is loaded.
std::map<std::int64_t, OutageKind> outages_in(const std::map<std::int64_t, BatchOutcome>& batches) {
  std::map<std::int64_t, OutageKind> outages;
  std::map<std::int64_t, FailureRate> of_task;
  FailureRate of_run;
  std::map<std::int64_t, OutageKind> streak;
  int length = 0;
  double chance = 1;
  for (const auto& [id, batch] : batches) {
    if (batch.passes == 0 && batch.has_unfinished) continue;
    if (batch.passes > 0) {
      outages.clear();
      for (FailureRate* rate : {&of_run, &of_task[batch.task]}) {
        rate->passes += static_cast<double>(batch.passes);
        rate->failures += static_cast<double>(batch.failures);
      }
    }
    if (batch.passes > 0 || !batch.failed_in_setup) {
      streak.clear();
      length = 0;
      chance = 1;
      continue;
    }
    streak[id] = batch.got_no_answer ? OutageKind::kSilentDevice : OutageKind::kSetup;
    ++length;
    // A workload may crash every session, so only its own passes speak against that.
    chance *=
        (batch.got_no_answer ? of_task[batch.task] : of_run).chance_that_all_fail(batch.failures);
    const bool ran_no_kernel =
        batch.got_no_answer && batch.failed_before_loading && batch.failures > 1;
    if (ran_no_kernel || (length > 1 && chance <= kLargestChance)) outages.merge(streak);
  }
  return outages;
}

}  // namespace tvtriage
