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

  // The set-up finding that accounts for a whole finished batch, the first time that it does.
  // Every call must pass the same bundle.
  std::optional<Finding> check(const Bundle& bundle, const std::vector<std::int64_t>& numbers);

 private:
  std::optional<Finding> overstated_target(const std::vector<Finding>& findings,
                                           const std::vector<Candidate>& batch);

  const Catalogue& catalogue_;
  std::optional<Device> device_;
  // It is kept between batches, so that each candidate is read once and not once for each batch.
  std::optional<Diagnoser> diagnoser_;
  std::vector<Kind> reported_;
};

}  // namespace tvtriage
