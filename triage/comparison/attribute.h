#pragma once

#include <map>
#include <vector>

#include "triage/comparison/attribution.h"
#include "triage/comparison/samples.h"

namespace tvtriage {

// Explains each of the commonest kinds of failure, by the device that it occurs on, or else by
// outages and a config rule per task. Tasks with more failures come first.
std::map<int, std::vector<Attribution>> attribute(const Samples& samples);

}  // namespace tvtriage
