#pragma once

#include <functional>
#include <map>
#include <optional>

#include "capture/activity.h"

namespace tvtriage {

// Decides when a run has stood still for longer than its own limits explain. It only reads what the
// events have told, so it costs the run nothing.
class StallWatch {
 public:
  struct RunState {
    const Activity& activity;
    bool expects_progress = false;  // it is tuning, or about to
    bool is_tuning = false;         // so even a long computation should end in a candidate
    // Of all its processes. Called only once the run has been silent for a while.
    std::function<double()> processor_seconds;
  };

  // `patience` is the user's --stall, which replaces the default waiting times. 0 turns it off.
  explicit StallWatch(std::optional<double> patience) : patience_(patience) {}

  // Call after every drain, with the time since the last call. Gives each stall once.
  std::optional<Stall> check(const RunState& run, double seconds);
  // Whether the last stall that `check` gave still lasts.
  bool is_stalled() const { return stalled_.has_value(); }

 private:
  void advance(const Activity& activity, double seconds);
  bool has_recovered(const Activity& activity) const;
  std::optional<Stall> tracker_stall(const Activity& activity) const;
  std::optional<Stall> overrun(const Activity& activity) const;
  std::optional<Stall> silence(const RunState& run);
  double age_of(const Activity::OpenStep& step) const;

  struct Stalled {
    Stall::Kind kind;
    std::int64_t candidate = 0;
  };
  struct ProcessorUse {
    double moment = 0;
    double seconds = 0;
  };

  std::optional<double> patience_;
  double now_ = 0;  // all moments here are on this clock, which stops while capture is suspended
  std::int64_t moves_ = 0;
  std::int64_t grants_ = 0;
  double last_move_ = 0;
  double starved_for_ = 0;
  std::map<std::int64_t, double> moment_of_move_;  // for those that began the open steps
  std::optional<ProcessorUse> last_use_;           // in the current silence
  std::optional<Stalled> stalled_;
};

}  // namespace tvtriage
