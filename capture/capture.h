#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bundle/bundle.h"

namespace tvtriage {

struct CaptureResult {
  ExitStatus status;
  std::optional<fs::path> bundle;  // nothing if recording could not begin
  bool python_started = false;
};

// Hears the numbers of each batch that finishes while the command runs, on another thread.
// Returns true to have the command stopped.
using BatchListener = std::function<bool(const Bundle&, const std::vector<std::int64_t>&)>;

// Runs `command` and records it at `wanted`, or the next free name. No failure of the recording
// stops the command: it goes to `notify`, one line each. Throws SpawnError if the command cannot
// be started.
CaptureResult capture(const std::vector<std::string>& command, const fs::path& wanted,
                      const std::function<void(std::string_view)>& notify,
                      const BatchListener& on_batch);

}  // namespace tvtriage
