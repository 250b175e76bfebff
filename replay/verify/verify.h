#pragma once

#include "replay/replay.h"
#include "replay/verify/database.h"
#include "triage/diagnosis/task_verdict.h"

namespace tvtriage {

struct VerifyOptions {
  ReplayOptions replay;
  std::int64_t top = 1;  // the least number to check in each task
  // Has the candidates, if the bundle has only their tasks.
  const Database* database = nullptr;
  bool uses_tracker_of_run = false;
};

struct VerifyListeners {
  std::function<void(const Candidate&, const Replayed&)> on_candidate;
  std::function<void()> on_task;
};

// Goes down each ranking until a candidate is right. The listeners are called one at a time.
std::vector<TaskVerdict> verify(const std::vector<Ranking>& rankings, const VerifyOptions& options,
                                RecordedRun& run, const Catalogue& catalogue,
                                const VerifyListeners& listeners);

}  // namespace tvtriage
