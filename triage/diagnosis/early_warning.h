#pragma once

#include "triage/diagnosis/diagnoser.h"
#include "triage/diagnosis/findings.h"

namespace tvtriage {

// Watches the batches of a running capture for a fault that will fail all the rest.
class EarlyWarning {
 public:
  EarlyWarning(const Catalogue& catalogue, std::optional<Device> device)
      : catalogue_(catalogue), device_(std::move(device)) {}

  // The set-up finding that accounts for a whole finished batch, the first time that it does.
  std::optional<Finding> check(const Bundle& bundle, const std::vector<std::int64_t>& numbers);

 private:
  struct History {
    std::int64_t passes = 0;
    std::int64_t failures = 0;  // before the streak
  };

  std::optional<Finding> device_gone(const std::vector<Candidate>& batch,
                                     const std::vector<Finding>& findings);

  const Catalogue& catalogue_;
  std::optional<Device> device_;
  // The last of each task. Reading the whole bundle for each batch would slow the user's run.
  std::map<std::int64_t, std::int64_t> passes_;
  std::map<std::int64_t, History> histories_;  // by task
  // Of the latest batches, in which the device answered no candidate.
  int silent_batches_ = 0;
  double chance_of_silence_ = 1;
  std::vector<Kind> reported_;
};

}  // namespace tvtriage
