#pragma once

#include <optional>
#include <string>

#include "bundle/bundle.h"
#include "replay/channel.h"
#include "replay/step_log.h"
#include "triage/inspection/device.h"

namespace tvtriage {

struct ReplayOptions {
  std::optional<Address> server;
  std::string key;
  std::string python;             // empty: look for one
  std::optional<double> timeout;  // for every step, in place of the run's own limits
  std::optional<Device> device;
  bool own_capture = false;  // then the run's own Python is the first choice
};

// Runs the bundle's code: the caller must have made sure that the user trusts it.
Attempt replay(const Bundle& bundle, const Candidate& candidate, const ReplayOptions& options,
               const Catalogue& catalogue, const StepLog::Listener& on_step);

// False if an export left its files out. Replay then runs nothing.
bool has_code(const Candidate& candidate);

// The same cause, a cause that explains the recorded symptom, or the same unknown message.
bool reproduces(const Diagnosis& seen, const Diagnosis& recorded);

}  // namespace tvtriage
