#pragma once

#include "bundle/bundle.h"
#include "triage/diagnosis/attempt.h"

namespace tvtriage {

// What `replay --fix` has saved in a bundle. It is read when first needed.
class TriedFixes {
 public:
  explicit TriedFixes(const Bundle& bundle) : bundle_(bundle) {}

  // What was last learnt of the device of this run. Empty if nothing was.
  DeviceRecord survey_of(std::int64_t run, const DeviceRecord& device);
  // True if each candidate that was tried with these changes passed the last time.
  std::optional<bool> worked(std::int64_t run, const Json& changes);

 private:
  struct Trial {
    std::int64_t run = 0;
    std::string device_key;
    Attempt attempt;
  };
  const std::vector<Trial>& trials();  // oldest first

  const Bundle& bundle_;
  std::optional<std::vector<Trial>> trials_;
};

}  // namespace tvtriage
