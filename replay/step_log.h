#pragma once

#include <functional>

#include "base/deadline.h"
#include "replay/errors.h"
#include "triage/diagnosis/attempt.h"

namespace tvtriage {

// Runs steps one by one and keeps their results in an attempt.
class StepLog {
 public:
  using Listener = std::function<void(const Attempt&)>;

  StepLog(Attempt& attempt, Listener on_step) : attempt_(attempt), on_step_(std::move(on_step)) {}

  // Exceptions pass through, leaving the step as failed.
  void run(Step step, double limit, const std::function<void(const Deadline&)>& action) {
    const Deadline deadline(limit);
    const auto log = [&](bool ok) {
      attempt_.steps.push_back({step, ok, deadline.elapsed()});
      if (on_step_) on_step_(attempt_);
    };
    try {
      action(deadline);
    } catch (const NotRun& obstacle) {
      if (!obstacle.proof().empty()) attempt_.steps.push_back({step, false, deadline.elapsed()});
      throw;
    } catch (const Error&) {
      log(false);
      throw;
    }
    log(true);
  }

 private:
  Attempt& attempt_;
  Listener on_step_;
};

}  // namespace tvtriage
