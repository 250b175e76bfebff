#pragma once

#include "report/layout.h"
#include "triage/diagnosis/doctor_step.h"

namespace tvtriage {

Json checkup_json(const Checkup& checkup);
std::string checkup_step_text(const CheckupStep& step, Style style);
// What follows the steps.
std::string checkup_text(const Checkup& checkup, Style style);

}  // namespace tvtriage
