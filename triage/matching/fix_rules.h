#pragma once

#include "triage/matching/diagnosis.h"

namespace tvtriage {

// What is known of the run. For a log, all of it is empty.
struct FixInputs {
  Task task;
  Json environment;     // the run's
  DeviceRecord device;  // with what any survey of it has found
  Decisions decisions;  // of the candidate
};

// A tuner's C++ may offer this, to work out changes to its target, environment or settings.
class FixRules {
 public:
  virtual ~FixRules() = default;
  // May set the fix's changes, the situation and facts, and may name the cause behind a symptom.
  virtual void cure(Diagnosis& diagnosis, const FixInputs& inputs,
                    const Catalogue& catalogue) const = 0;
  // `changes` as lines for the script.
  virtual std::vector<std::string> lines_for(const Json& changes, const FixInputs& inputs,
                                             const RunContext& context) const = 0;
  // With the merge patch `changes` applied, and without what the tuner derived from the old values.
  virtual Target changed_target(const Target& target, const Json& changes) const = 0;
};

// Applies the rules of the diagnosis's tuner, if it has any, and writes the advice anew.
void add_fix(Diagnosis& diagnosis, const FixInputs& inputs, const Catalogue& catalogue);

}  // namespace tvtriage
