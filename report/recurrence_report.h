#pragma once

#include "report/layout.h"
#include "triage/diagnosis/attempt.h"

namespace tvtriage {

Json recurrence_json(const Recurrence& recurrence);
// "flaky: failed 3 of 9 times".
std::string recurrence_text(const Recurrence& recurrence);
// A row for each pattern, with its candidates.
std::string recurrence_rows(const std::vector<Recurrence>& recurrences);

}  // namespace tvtriage
