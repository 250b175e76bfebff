#pragma once

#include "replay/replay_case.h"
#include "triage/diagnosis/attempt.h"

namespace tvtriage {

// What took part in a replay. Empty text stands for unknown, or for no part.
struct ReplayEnvironment {
  bool runs_here = true;
  std::string runtime;            // the TVM that ran it
  bool runtime_is_range = false;  // of releases, and the run's is among them
  std::string builder;            // the TVM that built it anew
  std::string llvm;
  std::string nvcc;
  Json target;  // of a new build
};

// Those respects that are not known to be as in the run.
std::vector<Difference> differences_from_run(const ReplayCase& replay_case, const Attempt& attempt,
                                             const ReplayEnvironment& now);

}  // namespace tvtriage
