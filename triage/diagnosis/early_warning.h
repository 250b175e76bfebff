#pragma once

#include <optional>
#include <vector>

#include "triage/diagnosis/diagnoser.h"
#include "triage/diagnosis/findings.h"

namespace tvtriage {

// Watches the batches of a running capture for a fault that will fail all the rest.
class EarlyWarning {
 public:
  EarlyWarning(const Catalogue& catalogue, std::optional<Device> device)
      : catalogue_(catalogue), device_(std::move(device)) {}

  struct Warning {
    Finding finding;
    std::int64_t failures_in_a_row = 0;  // 0 if one set-up cause accounts for the batch
  };

  // Warns once of each set-up cause that fails a whole finished batch, and once of any other run
  // of failures that is too long to be chance. Every call must pass the same bundle.
  std::optional<Warning> check(const Bundle& bundle, const std::vector<std::int64_t>& numbers);

 private:
  // The finished candidates since the last pass.
  struct Streak {
    std::int64_t last_pass = 0;
    std::int64_t length = 0;
    bool is_alarming = false;
  };

  Streak current_streak();
  std::optional<Finding> overstated_target(const std::vector<Finding>& findings,
                                           const std::vector<Candidate>& batch);

  const Catalogue& catalogue_;
  std::optional<Device> device_;
  // It is kept between batches, so that each candidate is read once and not once for each batch.
  std::optional<Diagnoser> diagnoser_;
  std::vector<Kind> reported_;
  std::optional<std::int64_t> reported_streak_;  // by its `last_pass`
};

}  // namespace tvtriage
