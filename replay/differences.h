#pragma once

#include "replay/replay_case.h"
#include "triage/diagnosis/attempt.h"

namespace tvtriage {

// What took part in a replay. Empty text stands for unknown, or for no part.
struct ReplayEnvironment {
  bool runs_here = true;
  bool lacks_device = false;
  std::string runtime;            // the release of the tuner that ran it
  bool runtime_is_range = false;  // only a range of releases is known, and the run's is in it
  std::string builder;            // the release that built it anew
  std::string llvm;
  std::string nvcc;
  std::optional<Target> target;  // of a new build
  // What a Python child was given beyond our own environment. Absent if none took part.
  std::optional<std::map<std::string, std::string>> variables;
};

// Each respect in which the replay differs from the run, or could not be compared with it.
std::vector<Difference> differences_from_run(const ReplayCase& replay_case, const Attempt& attempt,
                                             const ReplayEnvironment& now);

}  // namespace tvtriage
