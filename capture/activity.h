#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "bundle/records.h"
#include "capture/event.h"

namespace tvtriage {

// What a run is doing at this moment, as far as its events tell.
struct Activity {
  struct OpenStep {
    Step step = Step::kBuild;
    int process = 0;  // 0 if unknown
    bool in_worker = false;
    double task_limit = 0;  // from the task's settings. A worker's start-up does not count to it
    double limit = 0;       // one that is known to be running
    std::int64_t move = 0;  // the value of `moves` when the step began, or its limit did
  };
  struct Wait {
    std::string tracker;
    std::string device_key;
    int process = 0;
    std::int64_t candidate = 0;  // 0 if it is for none
  };

  // Counts the events that show progress.
  std::int64_t moves = 0;
  std::int64_t grants = 0;
  std::map<std::int64_t, OpenStep> steps;            // by candidate
  std::map<std::int64_t, OpenStep> abandoned_steps;  // their processes are gone
  std::map<std::string, Wait> tracker_waits;
  std::map<std::string, Wait> tuner_calls;
  std::set<std::string> served_keys;

  // `candidate` is as the event has left it.
  void note_candidate_event(const Event& event, const Candidate& candidate, const Task& task);
  void note_wait(const Event& event, std::int64_t candidate);
  // A process that was killed never says that its wait or step is over.
  void forget_dead_processes();

  // Another candidate whose step is open in `process`; 0 if there is none.
  std::int64_t other_candidate_in(int process, std::int64_t candidate) const;
  // The candidate that the tuner's own process is working on; 0 if none is, or if several may be.
  std::int64_t candidate_in_tuner() const;
};

}  // namespace tvtriage
