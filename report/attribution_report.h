#pragma once

#include <string>

#include "base/json.h"
#include "triage/comparison/attribution.h"

namespace tvtriage {

// "all 409 failures use more than 32,768 bytes of shared memory; none of the 103 passes does".
std::string attribution_text(const Attribution& attribution);
Json attribution_json(const Attribution& attribution);

}  // namespace tvtriage
