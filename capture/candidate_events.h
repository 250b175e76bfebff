#pragma once

#include <string_view>

#include "bundle/records.h"

// What each kind of event makes of a candidate's record. docs/events.md describes them.
namespace tvtriage {

bool has_error(const Json& event);
ProcessEnd worker_end(const Json& event);

// `kind` is candidate, step, detail, job or result. `step_began` is the moment at which the step
// in progress did, or 0. Files are left to the caller. Throws Error if a field is malformed.
void apply_event(std::string_view kind, const Json& event, Candidate& candidate,
                 double& step_began);

}  // namespace tvtriage
