#pragma once

#include "triage/diagnosis/attempt.h"

// Whether a replay shows the failure that was recorded. It reads no bundle and runs nothing.
namespace tvtriage {

// How a candidate ended, in the run or in a replay.
struct ObservedEnd {
  bool passed = false;
  std::optional<Step> step;  // the last one begun
  ProcessEnd process;
  // Both are absent unless it failed.
  std::optional<Diagnosis> by_messages;  // from its error and output alone
  std::optional<Diagnosis> diagnosis;    // from its artifact, kernels and device too
};

// Where the replay took place.
struct ReplayPlace {
  bool stands_in_for_device = false;  // it is this machine, and the run measured on another
  bool lacks_device = false;
};

// kNotRun if the replay failed only because the place cannot run the candidate.
Verdict replay_verdict(const ObservedEnd& recorded, const ObservedEnd& replayed, ReplayPlace place);

// The same cause, a cause that explains the recorded symptom, or the same unknown message.
bool reproduces(const Diagnosis& seen, const Diagnosis& recorded);

}  // namespace tvtriage
