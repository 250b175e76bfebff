#pragma once

#include <cstdint>
#include <map>

#include "triage/matching/diagnosis.h"

// Finds the batches at a run's end that failed wholly, for longer than chance allows.
namespace tvtriage {

// Candidates that were measured together.
struct BatchOutcome {
  std::int64_t task = 0;
  std::int64_t passes = 0;
  std::int64_t failures = 0;
  bool has_unfinished = false;
  // Each of these holds for all its failures.
  bool got_no_answer = true;
  bool failed_in_setup = true;  // or got no answer
  bool failed_before_loading = true;

  void add_failure(const Kind& kind, std::optional<Step> step);
};

enum class OutageKind {
  kSetup,         // a set-up fault has come back to stay
  kSilentDevice,  // as when a phone sleeps, which leaves no message of its own
};

// `batches` are those of one run. Both maps are by batch id, which rises with time.
std::map<std::int64_t, OutageKind> outages_in(const std::map<std::int64_t, BatchOutcome>& batches);

}  // namespace tvtriage
