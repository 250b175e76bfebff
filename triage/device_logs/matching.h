#pragma once

#include "triage/device_logs/timeline.h"

namespace tvtriage {

struct Match {
  std::vector<const DeviceUse*> uses;  // more than one if the span could be any of them
  std::optional<double> offset;        // tuner's clock minus log's clock, near this span
  bool is_guess = false;

  bool is_sure() const { return uses.size() == 1 && !is_guess; }
};

// Returns a Match for each span. The evidence used, most trusted first: a file name unique to one
// candidate, the client's port, the time, the order. Spans that none of these decides stay
// unmatched.
std::vector<Match> match_spans(const std::vector<Span>& spans,
                               const std::vector<const DeviceUse*>& uses, bool same_clock);

}  // namespace tvtriage
