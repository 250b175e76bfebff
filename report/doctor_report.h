#pragma once

#include "report/layout.h"
#include "triage/diagnosis/doctor_step.h"

namespace tvtriage {

Json doctor_json(const DoctorReport& doctor_report);
std::string doctor_step_text(const DoctorStep& step, Style style);
// What follows the steps.
std::string doctor_text(const DoctorReport& doctor_report, Style style);

}  // namespace tvtriage
