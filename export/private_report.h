#pragma once

#include "report/bug_report.h"

namespace tvtriage {

// The bug report, with stand-ins as in an export. `bundle` is null for logs. `inputs` are
// those of the triage, which are read again.
std::string private_bug_report(const Triage& triage, const Bundle* bundle,
                               const std::vector<std::string>& inputs, bool redacts,
                               const std::vector<std::string>& patterns);

}  // namespace tvtriage
