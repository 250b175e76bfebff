#pragma once

#include <string_view>

#include "base/file.h"

namespace tvtriage {

// tvtriage starts itself with this word and a folder, so that a driver's crash or hang is not ours.
constexpr std::string_view kDriverChildCommand = "--driver-child";

// Does what FOLDER/job.json asks. After each of `connect`, `build`, `allocate`, `run` and `time` it
// writes a line of JSON to descriptor 3; the last may hold an `error`, or a reason for `not_run`.
[[noreturn]] void run_driver_child(const fs::path& folder);

}  // namespace tvtriage
