#pragma once

#include <functional>
#include <vector>

#include "triage/diagnosis/findings.h"
#include "triage/diagnosis/task_summary.h"

namespace tvtriage {

using TaskLookup = std::function<const TaskSummary&(std::int64_t number)>;

// Puts the findings in the order in which to deal with them, and marks those that are safe to
// ignore. docs/triage.md states the order.
void rank_findings(std::vector<Finding>& findings, bool run_has_pass, const TaskLookup& task);

}  // namespace tvtriage
