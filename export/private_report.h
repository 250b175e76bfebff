#pragma once

#include <functional>
#include "report/bug_report.h"

namespace tvtriage {

// The bug report, redacted as an export is. `bundle` is null for logs. `inputs` are the triage's
// inputs, which are read again to find private values.
std::string private_bug_report(const Triage& triage, const Bundle* bundle,
                               const std::vector<std::string>& inputs, bool redacts,
                               const std::vector<std::string>& patterns,
                               const std::function<void(std::string_view)>& warn);

}  // namespace tvtriage
