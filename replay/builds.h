#pragma once

#include "replay/python_child.h"
#include "replay/step_log.h"
#include "replay/buffers.h"

// The work that needs TVM's compiler.
namespace tvtriage {

// Repeats the build or the cost model as the attempt's next step. Gives what was built, if
// anything.
std::optional<Program> repeat_stage(LocalTvm& tvm, Step stage, double limit,
                                    const ReplayCase& replay_case, Attempt& attempt, StepLog& log);

// What the unscheduled workload leaves in the arguments of `program`, on this machine's CPU.
// Throws NotRun: a fault here is not the candidate's.
Expectation expectation_of(const TvmChoice& choice, const ReplayCase& replay_case,
                           const Program& program, std::uint64_t seed);

// Throws NotRun if the workload is no reference for it.
void require_checkable(const ReplayCase& replay_case, const Program& program);

}  // namespace tvtriage
