#pragma once

#include <string_view>

#include "base/json.h"
#include "triage/comparison/decision_labels.h"

namespace tvtriage {

// Names the sampled values of a MetaSchedule trace by what they are used for. `trace` is its JSON
// form. `workload` is the TVMScript that names the loops; without it they are numbered.
DecisionLabels trace_labels(const Json& trace, std::string_view workload);

}  // namespace tvtriage
