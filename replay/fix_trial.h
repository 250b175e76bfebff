#pragma once

#include "replay/replay.h"

namespace tvtriage {

// Does nothing if the user has named a server, or did not capture the run.
void use_tracker_of_run(const ReplayCase& replay_case, ReplayOptions& options);

struct FixTrial {
  Diagnosis diagnosis;  // with the fix that was tried, and whether it worked
  Replayed replayed;    // not-run if there is no fix, or it could not be tried
};

// Applies the diagnosis's fix to its subject, rebuilds that if the fix bears on the build, and runs
// it. With no server in `options`, the user's own run is tried through the tracker that it named.
FixTrial try_fix(Diagnosis diagnosis, ReplayOptions options, RecordedRun& run,
                 const StepLog::Listener& on_step);

}  // namespace tvtriage
