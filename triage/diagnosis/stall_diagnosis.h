#pragma once

#include <string>

#include "bundle/stall.h"
#include "triage/matching/catalogue.h"
#include "triage/matching/diagnosis.h"

namespace tvtriage {

// "nothing has moved for 300 s, since 14:02:11 UTC".
std::string stall_text(const Stall& stall);

// For a wait on a tracker, or a silence. A step that is past its limit is its candidate's failure.
Diagnosis diagnose_stall(const Stall& stall, std::string_view stack, const RunContext& context,
                         const Catalogue& catalogue);

}  // namespace tvtriage
