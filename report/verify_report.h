#pragma once

#include "report/layout.h"
#include "triage/diagnosis/task_verdict.h"

namespace tvtriage {

Json verify_json(const std::vector<TaskVerdict>& verdicts, const Catalogue& catalogue);
// A row for each task, why any was not checked, and a line that sums them up.
std::string verify_table(std::vector<TaskVerdict> verdicts, Style style);
std::string verify_findings_text(const std::vector<TaskVerdict>& verdicts,
                                 const Catalogue& catalogue, Style style);

}  // namespace tvtriage
