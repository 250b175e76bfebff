#pragma once

#include <atomic>
#include <future>
#include <optional>

#include "capture/intake.h"
#include "capture/keeper.h"
#include "capture/output_bundle.h"
#include "capture/recorder.h"
#include "capture/stall_watch.h"

namespace tvtriage {

// Called on another thread with the candidate numbers of each batch that finishes while the command
// runs. Returns true to stop the command.
using BatchListener = std::function<bool(const Bundle&, const std::vector<std::int64_t>&)>;

struct RecordingOptions {
  pid_t process = 0;  // one that runs `command` already, and attaches the hooks itself
  std::vector<std::string> command;
  std::uint64_t max_size = 0;  // 0 for none
  OutputBundle::Notify notify;
  BatchListener on_batch;
  std::optional<double> stall_seconds;  // --stall
  // Called on another thread with the run, whose last stall has just begun. Returns true to stop
  // the command.
  std::function<bool(const Bundle&, const Run&)> on_stall;
  // Throws Error if the tracker at that address gives no answer.
  std::function<DevicePools(const Run&, const std::string& address)> ask_tracker;
  Analysis analysis;
  // Calls `keep_recording` with the spool that is added as its last word.
  std::vector<std::string> keeper_command;
  Json environment = Json::object();  // what is known before the command starts
};

// Drains a spool into the bundle, on a thread of its own so that signals are relayed at once.
class Recording {
 public:
  Recording(OutputBundle& output, const RecordingOptions& options);
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording() { stop(); }

  const Spool& spool() const { return spool_; }
  // Pass 0 once the command has ended.
  void set_command(pid_t command);
  // Events that cannot be stored yet, and any that are still to come, are left to the keeper.
  void finish(ExitStatus status);

 private:
  void stop();
  bool is_stop_wanted(Recorder& recorder);
  bool watch_for_stall(Recorder& recorder, double seconds);
  void record_stall(Recorder& recorder, Stall stall);
  void stop_command();
  void drain_until_stopped();
  void find_cost_model_culprits();

  OutputBundle& output_;
  const RecordingOptions& options_;
  std::atomic<pid_t> command_ = 0;
  Spool spool_;
  Intake intake_;
  Keeper keeper_;
  StallWatch stall_watch_;
  bool stopped_ = false;
  std::promise<void> stop_;
  std::future<void> stop_signal_ = stop_.get_future();
  std::future<void> draining_;  // last: its thread uses the rest, and is joined first
};

}  // namespace tvtriage
