#pragma once

#include <string_view>

#include "base/file.h"

namespace tvtriage {

// tvtriage starts itself with this word and a folder, so that a driver's crash or hang is not ours.
constexpr std::string_view kDriverChildCommand = "--driver-child";

// Does the DriverJob in FOLDER/job.json, and writes a DriverReport to descriptor 3 for each step.
[[noreturn]] void run_driver_child(const fs::path& folder);

}  // namespace tvtriage
