#pragma once

#include <string>
#include <vector>

#include "report/layout.h"
#include "triage/attempt.h"

namespace tvtriage {

Verdict worst_verdict(const std::vector<Attempt>& attempts);
Json replay_json(const std::vector<Attempt>& attempts);

// The newest step, under a heading if it is the first.
std::string step_text(const Attempt& attempt, Style style);
// What follows the steps, ending with the verdict. One line if the candidate was not run.
std::string verdict_text(const Attempt& attempt, Style style);

}  // namespace tvtriage
