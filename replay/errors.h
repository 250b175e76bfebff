#pragma once

#include "base/error.h"
#include "base/json.h"

namespace tvtriage {

// The replay could not be tried, which says nothing about the candidate.
class NotRun : public Error {
 public:
  using Error::Error;

  // For a fault of the set-up that a signature claims under `proofs`.
  NotRun because(std::string_view proof, const Json& facts = {}) && {
    proof_ = proof;
    if (facts.is_object()) facts_ = dump_json(facts);
    return std::move(*this);
  }
  const std::string& proof() const { return proof_; }
  Json facts() const { return parse_json(facts_); }

 private:
  std::string proof_;
  std::string facts_ = "{}";
};

// A step's own work went wrong. The text is diagnosed like any error of a run.
class StepFailed : public Error {
 public:
  using Error::Error;
};

}  // namespace tvtriage
