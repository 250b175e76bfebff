#pragma once

#include <map>
#include <vector>

#include "triage/comparison/attribution.h"
#include "triage/comparison/samples.h"

namespace tvtriage {

// For each of the commonest outcomes: the device that its failures follow, or else any outages and
// a rule for each task that has one, the task with most failures first.
std::map<int, std::vector<Attribution>> attribute(const Samples& samples);

}  // namespace tvtriage
