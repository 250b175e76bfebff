#pragma once

#include <atomic>
#include <future>
#include <optional>

#include "capture/output_bundle.h"
#include "capture/recorder.h"
#include "capture/stall_watch.h"

namespace tvtriage {

// Called on another thread with the candidate numbers of each batch that finishes while the command
// runs. Returns true to stop the command.
using BatchListener = std::function<bool(const Bundle&, const std::vector<std::int64_t>&)>;

struct RecordingOptions {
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
  // Events that still cannot be stored stay in the spool, for the next tvtriage command to recover.
  void finish(ExitStatus status);

 private:
  void stop();
  void restore_bundle();
  void drain();
  void resume();
  void check_room() const;
  bool is_stop_wanted();
  bool watch_for_stall(double seconds);
  void record_stall(Stall stall);
  void stop_command();
  void drain_until_stopped();
  void find_cost_model_culprits();

  OutputBundle& output_;
  const RecordingOptions& options_;
  std::atomic<pid_t> command_ = 0;
  Spool spool_;
  std::optional<Recorder> recorder_;  // empty after a failed write
  StallWatch stall_watch_;
  bool stopped_ = false;
  std::promise<void> stop_;
  std::future<void> stop_signal_ = stop_.get_future();
  std::future<void> draining_;  // last: its thread uses the rest, and is joined first
};

}  // namespace tvtriage
