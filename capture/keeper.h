#pragma once

#include <sys/types.h>

#include "capture/recorder.h"

// Recording after capture has gone: because it was killed, or because its command has ended and has
// left processes behind.
namespace tvtriage {

// A detached shell that does nothing until this process ends, and then becomes `command`.
class Keeper {
 public:
  // If it cannot be started, the spool waits for the next command that opens the bundle.
  Keeper(const std::vector<std::string>& command, const Spool& spool);
  Keeper(const Keeper&) = delete;
  Keeper& operator=(const Keeper&) = delete;
  // Ends the shell, unless it was left running.
  ~Keeper();

  void leave_running();

 private:
  pid_t shell_ = -1;
  Fd lifeline_;
};

// Whether the processes that a command has left are the run itself, and not just a tracker or the
// like. They are if one has loaded a tuner, or if a launcher has ended before anything was tuned.
bool is_still_tuning(const Spool& spool, const Recorder& recorder);

// What a Keeper's command does. Returns once nothing can write to the spool any more.
void keep_recording(const fs::path& spool, const Analysis& analysis);

}  // namespace tvtriage
