#pragma once

#include <mutex>

#include "replay/replay_case.h"
#include "replay/step_log.h"
#include "triage/diagnosis/diagnoser.h"

namespace tvtriage {

// What an attempt does not record of its place.
struct Place {
  bool is_here = true;
  bool lacks_device = false;
};

// Holds the bundle for all of replay's threads, and weighs their attempts against its record.
class VerdictMaker {
 public:
  VerdictMaker(const Bundle& bundle, const Catalogue& catalogue,
               const std::optional<Device>& device)
      : bundle_(bundle), catalogue_(catalogue), diagnoser_(bundle, catalogue, device) {}

  ReplayCase replay_case(std::int64_t number);
  // Sets the verdict and both diagnoses. Throws NotRun if the place, not the candidate, is at
  // fault.
  void give_verdict(Attempt& attempt, const Candidate& candidate, Place place);
  void excuse(Attempt& attempt, const Candidate& candidate, const NotRun& obstacle);
  std::optional<Recurrence> recurrence(const std::vector<Attempt>& attempts,
                                       const Candidate& candidate);

 private:
  std::mutex mutex_;
  const Bundle& bundle_;
  const Catalogue& catalogue_;
  Diagnoser diagnoser_;
};

// The same cause, a cause that explains the recorded symptom, or the same unknown message.
bool reproduces(const Diagnosis& seen, const Diagnosis& recorded);

}  // namespace tvtriage
