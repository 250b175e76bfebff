#pragma once

#include <functional>

#include "base/deadline.h"
#include "base/error.h"
#include "triage/diagnosis/attempt.h"

namespace tvtriage {

// The replay could not be tried, which says nothing about the candidate.
class NotRun : public Error {
 public:
  using Error::Error;

  // For a fault of the set-up that is one of the proofs, which signatures claim.
  NotRun because(std::string_view proof, const Json& facts = {}) && {
    cause_ = proof;
    if (facts.is_object()) facts_ = dump_json(facts);
    return std::move(*this);
  }
  const std::string& cause() const { return cause_; }
  Json facts() const { return parse_json(facts_); }

 private:
  std::string cause_;
  std::string facts_ = "{}";
};

// A step's own work went wrong. The text is diagnosed like any error of a run.
class StepFailed : public Error {
 public:
  using Error::Error;
};

// Seconds for each step.
struct StepLimits {
  double set_up = 0;  // connect, upload, load, allocate, check
  double run = 0;     // run, time
  double build = 0;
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
      if (on_step_) on_step_(attempt_);
    };
    try {
      action(deadline);
    } catch (const NotRun& obstacle) {
      if (!obstacle.cause().empty()) attempt_.steps.push_back({step, false, deadline.elapsed()});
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
