#pragma once

#include "capture/event.h"

// What each kind of event makes of a candidate's record. docs/events.md describes them.
namespace tvtriage {

// `step_began` is the moment at which the step in progress did, or 0. Files are left to the caller.
void apply_event(const Event& event, Candidate& candidate, double& step_began);

}  // namespace tvtriage
