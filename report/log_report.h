#pragma once

#include <string>
#include <vector>

#include "triage/device_logs/line_assigner.h"

namespace tvtriage {

// One sentence or two on each log: what it holds, what was matched, and its clock.
std::vector<std::string> log_notes(const std::vector<LogSummary>& logs);
Json logs_json(const std::vector<LogSummary>& logs);

}  // namespace tvtriage
