#pragma once

#include <functional>

#include "base/deadline.h"
#include "base/error.h"
#include "triage/attempt.h"

namespace tvtriage {

// The replay could not be tried, which says nothing about the candidate.
class NotRun : public Error {
 public:
  using Error::Error;
};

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
      on_step_(attempt_);
    };
    try {
      action(deadline);
    } catch (const NotRun&) {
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
