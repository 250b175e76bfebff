#pragma once

#include "replay/replay.h"

namespace tvtriage {

// Runs `work` on up to `jobs` threads, which take the indices below `count` between them.
using NextIndex = std::function<std::optional<std::size_t>()>;
void share_out(std::size_t count, int jobs, const std::function<void(const NextIndex&)>& work);

struct BatchListeners {
  StepLog::Listener on_step;  // only with one job
  // Once for each candidate, as it finishes. Never called twice at once.
  std::function<void(const Candidate&, const Replayed&)> on_candidate;
};

// Runs the bundle's code unless `options` holds a refusal. The results are in the order of
// `numbers`.
std::vector<Replayed> replay_all(const std::vector<std::int64_t>& numbers,
                                 const ReplayOptions& options, RecordedRun& run,
                                 const BatchListeners& listeners);

}  // namespace tvtriage
