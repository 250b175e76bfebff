#pragma once

#include <string>
#include <vector>

#include "report/layout.h"
#include "triage/diagnosis/attempt.h"
#include "triage/diagnosis/findings.h"

namespace tvtriage {

std::vector<Finding> findings_of(const std::vector<Replayed>& results, const Catalogue& catalogue);
Verdict worst_verdict(const std::vector<Replayed>& results);
Json replay_json(const std::vector<Replayed>& results, const Catalogue& catalogue);

// The attempt's latest step, under a heading if it is the first in its place.
std::string step_text(const Attempt& attempt, Style style);
// All that follows the steps. For an attempt that was not run, only what a driver had said.
std::string verdict_text(const Attempt& attempt, Style style);
// One line.
std::string not_run_text(const Attempt& attempt);

// For many candidates: a line for each, then their findings together.
std::string result_line(const Replayed& result, Style style);
std::string batch_summary(const std::vector<Replayed>& results, const Catalogue& catalogue,
                          Style style);

}  // namespace tvtriage
