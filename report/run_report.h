#pragma once

#include <string>

#include "bundle/bundle.h"
#include "triage/diagnosis/bundle_triage.h"

namespace tvtriage {

// Rows for the command, the versions and the machine.
std::string run_text(const Run& run);

// An exported zip's triage and environment, as plain text. `name` is the zip's own.
std::string export_summary(const Bundle& bundle, const Triage& triage, std::string_view name);

}  // namespace tvtriage
