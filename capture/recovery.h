#pragma once

#include "capture/recorder.h"

namespace tvtriage {

// If the capture that wrote `path` was killed, stores what its spool still holds, and returns how
// many candidates that added. Does nothing to any other file, and leaves the spool to a command
// that is still running.
std::int64_t recover(const fs::path& path, const Analysis& analysis);

// Whether a capture, or a recovery, may yet add to it.
bool is_being_captured(const Bundle& bundle);

}  // namespace tvtriage
