#pragma once

#include <mutex>

#include "replay/errors.h"
#include "replay/replay_case.h"
#include "replay/replay_verdict.h"
#include "triage/diagnosis/diagnoser.h"

namespace tvtriage {

// Lets all of replay's threads read one bundle and ask its Diagnoser.
class RecordedRun {
 public:
  RecordedRun(const Bundle& bundle, const Catalogue& catalogue, const std::optional<Device>& device)
      : bundle_(bundle), catalogue_(catalogue), diagnoser_(bundle, catalogue, device) {}

  ReplayCase replay_case(std::int64_t number);
  ReplayCase replay_case(const FixSubject& subject);
  // Works out the fix again, with what `survey` says of the device.
  void reconsider(Diagnosis& diagnosis, const ReplayCase& replay_case, const DeviceRecord& survey);
  ObservedEnd recorded_end(const ReplayCase& replay_case);
  ObservedEnd replayed_end(const ReplayCase& replay_case, const Attempt& attempt);
  // Makes the attempt `not-run`.
  void mark_not_run(Attempt& attempt, const ReplayCase& replay_case, const NotRun& obstacle);
  std::optional<Recurrence> recurrence(const std::vector<Attempt>& attempts,
                                       const Candidate& candidate);

 private:
  std::mutex mutex_;
  const Bundle& bundle_;
  const Catalogue& catalogue_;
  Diagnoser diagnoser_;
};

}  // namespace tvtriage
