#pragma once

#include "triage/device_logs/timeline.h"

namespace tvtriage {

struct Match {
  std::vector<const Visit*> visits;  // more than one if the span could be any of them
  std::optional<double> offset;      // the tuner's clock less the log's, about here
  bool is_guess = false;

  bool is_sure() const { return visits.size() == 1 && !is_guess; }
};

// One for each span. In order of trust: a name that only one candidate has, the client's port,
// the time, and the order. What none of them settles is left unmatched.
std::vector<Match> match_spans(const std::vector<Span>& spans,
                               const std::vector<const Visit*>& visits, bool same_clock);

}  // namespace tvtriage
