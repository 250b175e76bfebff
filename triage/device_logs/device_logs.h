#pragma once

#include <memory>
#include "triage/device_logs/line_assigner.h"
#include "triage/logs/byte_source.h"

namespace tvtriage {

// Assigns the lines of every log in the bundle to candidates, replacing any earlier assignment.
std::vector<LogSummary> match_logs(Bundle& bundle);

// The same for a bundle that is being captured. Each call reads the new lines, and assigns again
// only those that they or the new candidates bear on.
class LogMatcher {
 public:
  LogMatcher();
  ~LogMatcher();

  std::vector<LogSummary> update(Bundle& bundle);

 private:
  struct State;

  std::unique_ptr<State> state_;
};

// Stores a saved log in the bundle's last run, and returns its source name. A duplicate adds
// nothing, and a longer copy adds only its new lines. If compressed data is corrupt, keeps the
// readable start and sets `damaged`. Call in a transaction.
std::string attach_log(Bundle& bundle, std::string_view name, Source bytes, bool& damaged);

}  // namespace tvtriage
