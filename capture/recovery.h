#pragma once

#include "capture/recorder.h"

namespace tvtriage {

// If the capture that wrote `path` was killed, stores the events left in its spool, and returns how
// many candidates that added. The spool is kept if the captured command is still running.
std::int64_t recover(const fs::path& path, const Analysis& analysis);

// Whether a running capture, or a later recovery, may still add to the bundle.
bool is_being_captured(const Bundle& bundle);

}  // namespace tvtriage
