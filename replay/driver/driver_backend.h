#pragma once

#include "replay/differences.h"
#include "replay/replay_case.h"
#include "replay/step_log.h"
#include "replay/buffers.h"

namespace tvtriage {

struct DriverChoice {
  std::string name;  // "opencl" or "cuda"
  int device_index = 0;
  std::string executable;  // this program
};

struct DriverReplay {
  const DriverChoice& choice;
  const ReplayCase& replay_case;
  const Program& program;
  StepLimits limits;
  bool limits_are_users = false;
  const Expectation* expected = nullptr;
};

// Compiles the program's source and launches its kernels, with no TVM. Throws NotRun.
void run_on_driver(const DriverReplay& replay, Attempt& attempt, ReplayEnvironment& now,
                   StepLog& log);

}  // namespace tvtriage
