#pragma once

#include "replay/python_child.h"
#include "triage/diagnosis/attempt.h"
#include "triage/inspection/device.h"

namespace tvtriage {

// Has `child` build new candidates, and gives the one that needs the most shared memory. Throws
// StepFailed if one is over `limits`. `seconds` is for each build.
Program neediest_sample(PythonChild& child, const Device& limits, double seconds, Attempt& attempt);

}  // namespace tvtriage
