#pragma once

#include "capture/recorder.h"

namespace tvtriage {

// If the capture that wrote `path` was killed, stores the events left in its spool, and returns how
// many candidates that added. The spool is kept if the captured command is still running.
std::int64_t recover(const fs::path& path, const Analysis& analysis);

// Whether a spool on this machine may still add to the bundle.
bool has_events_to_come(const fs::path& path);

}  // namespace tvtriage
