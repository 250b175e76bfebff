#pragma once

#include "replay/reduce/search.h"

namespace tvtriage {

struct ReduceListeners {
  // Called with the first try, whose `reduction` is the best so far, and again with each better
  // one.
  std::function<void(const Attempt&)> on_better;
  // A line that says what is being done.
  std::function<void(const std::string&)> on_progress;
};

struct Reduced {
  // The candidate's failure as it was seen again. Its `reduction` has no script if the adapter
  // cannot take the candidate apart.
  Attempt attempt;
  std::vector<Json>
      fixes;  // each cures the reduced script, and is yet to be tried on the candidate
};

// `options.jobs` tries run at a time. Throws NotRun if the failure does not recur.
Reduced reduce(const ReplayCase& replay_case, const ReplayOptions& options, double budget_seconds,
               RecordedRun& run, const Catalogue& catalogue, const ReduceListeners& listeners);

}  // namespace tvtriage
