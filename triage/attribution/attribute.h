#pragma once

#include <map>
#include <vector>

#include "triage/attribution/attribution.h"
#include "triage/attribution/samples.h"

namespace tvtriage {

// For each of the commonest outcomes: the device or the moment that its failures follow, or else a
// rule for each task that has one, the task with most failures first.
std::map<int, std::vector<Attribution>> attribute(const Samples& samples);

}  // namespace tvtriage
