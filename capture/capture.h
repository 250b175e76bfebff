#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/process.h"

namespace tvtriage {

struct CaptureResult {
  ExitStatus status;
  std::optional<fs::path> bundle;  // nothing if recording could not begin
  bool python_started = false;
};

// Runs `command` and records it at `wanted`, or the next free name. No failure of the recording
// stops the command: it goes to `notify`, one line each. Throws SpawnError if the command cannot
// be started.
CaptureResult capture(const std::vector<std::string>& command, const fs::path& wanted,
                      const std::function<void(std::string_view)>& notify);

}  // namespace tvtriage
