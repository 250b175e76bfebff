// Tells whether a simpler variant fails in the same way, so that a reduction keeps to one bug.
#pragma once

#include "triage/matching/diagnosis.h"

namespace tvtriage {

struct TryOutcome {
  std::optional<Failure> failure;  // It has no step if it came before the candidate's own steps.
  std::string pass;                // the compiler pass that was running
};

// What must stay the same.
struct FailureMark {
  std::optional<Step> step;
  std::string pass;
  const Signature* cause = nullptr;
  std::string ending;  // the signal, the exit status, or "time-out"
  std::string source_line;
  std::string check;

  bool operator==(const FailureMark&) const = default;
  // For a process that was seen only from outside.
  bool looks_like(const FailureMark& other) const {
    return ending == other.ending && check == other.check && source_line == other.source_line;
  }
};

// The outcome must be a failure.
FailureMark mark_of(const TryOutcome& outcome, const Catalogue& catalogue);

// The first words of a message, without its numbers and whatever may be the name of a variable.
std::string check_in(std::string_view message);

}  // namespace tvtriage
