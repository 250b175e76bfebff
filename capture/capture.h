#pragma once

#include <optional>
#include <string>
#include <vector>

#include "capture/log_follower.h"
#include "capture/recording.h"

namespace tvtriage {

struct CaptureOptions {
  fs::path output;  // if it exists, the next free name is used
  std::vector<RemoteLog> remote_logs;
  bool logs_output = false;  // record the command's output as a device log
  RecordingOptions recording;
  // What the hooks are asked to do beyond watching, as JSON files for the spool, by name.
  std::map<std::string, Json> requests;
};

struct CaptureResult {
  ExitStatus status;
  std::optional<fs::path> bundle;  // nothing if recording could not begin
  bool python_started = false;
};

// Runs the command and records it. No failure of the recording stops the command: it goes to
// `notify`, one line each. Throws SpawnError if the command cannot be started.
CaptureResult capture(const CaptureOptions& options);

}  // namespace tvtriage
