#pragma once

#include "base/deadline.h"
#include "capture/output_bundle.h"
#include "capture/recorder.h"

namespace tvtriage {

// Closes the spool while it would take room that the run needs, and opens it again afterwards.
// `unread` is the size of what waits in it, or 0 if that is being read.
void leave_room_for_run(const Spool& spool, std::uint64_t unread);

// Moves a spool's events into a bundle for as long as a run lasts, whatever befalls either of them.
// While the bundle cannot be written the events wait in the spool. Any that are lost even so are
// accounted for in the run's gaps.
class Intake {
 public:
  Intake(Spool& spool, OutputBundle& output, Run run, Analysis analysis,
         OutputBundle::Notify notify);

  // Call twice a second. `then` gets the recorder if all has been read, and may write through it.
  void step(const std::function<void(Recorder&)>& then = {});
  // Reads all that waits, however little room there is. Throws if the bundle cannot be written.
  Recorder& catch_up();

 private:
  void guard_spool();
  void note_loss(double since, std::string_view reason);
  void match_logs_if_due();
  void wait_after(const std::exception& error);

  Spool& spool_;
  OutputBundle& output_;
  Analysis analysis_;
  OutputBundle::Notify notify_;
  std::optional<Recorder> recorder_;  // empty after a failed write
  SpoolProgress read_;
  double run_started_;
  double last_guarded_;
  std::optional<double> closed_since_;
  std::vector<std::string> losses_;  // that the bundle does not have yet
  bool is_reading_ = true;
  bool has_warned_ = false;
  int pauses_in_a_row_ = 0;
  Deadline whole_run_{0};
  Deadline next_match_;
  Deadline next_try_{0};
};

}  // namespace tvtriage
