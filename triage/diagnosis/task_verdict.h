#pragma once

#include "triage/diagnosis/attempt.h"

namespace tvtriage {

// What `verify` found in one task.
struct TaskVerdict {
  enum class Winner { kRight, kUnchecked, kWrong };  // from best to worst

  std::string name;
  Winner winner = Winner::kUnchecked;
  std::int64_t checked = 0;
  std::vector<std::int64_t> wrong;
  std::vector<std::int64_t> unchecked;
  std::string reason;                // why the first of those, or the whole task, was not checked
  std::optional<std::int64_t> best;  // the fastest that is right
  double recorded_seconds = 0;       // its time in the run, and now; 0 if unknown
  double seconds = 0;
  std::vector<Replayed> failures;  // of the wrong ones
};

}  // namespace tvtriage
