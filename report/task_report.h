#pragma once

#include <string>

#include "base/json.h"
#include "report/layout.h"
#include "triage/diagnosis/triage_builder.h"

namespace tvtriage {

Json tasks_json(const std::vector<TaskSummary>& tasks);
// Null if it is not known.
Json wall_time_json(const Triage& triage);

// Sentences that name the tasks with no pass, and those with no trial. Empty if there are none.
std::string idle_tasks_text(const Triage& triage);
// "Wall time 41 s: search 7%, build 60%...". Empty if it is not known.
std::string wall_time_text(const Triage& triage);
// "worker-crash 3, unknown 1", or why there is nothing to count.
std::string task_remark(const TaskSummary& task);
// If not all tasks fit in `rows`, those in the worst state are shown.
std::string task_table(const Triage& triage, Style style, std::size_t rows);

}  // namespace tvtriage
