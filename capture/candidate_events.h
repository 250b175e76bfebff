#pragma once

#include "capture/event.h"

// How each kind of event updates a candidate's record. docs/formats.md describes the events.
namespace tvtriage {

// `step_began` is the start time of the current step, or 0. The caller stores the event's files.
void apply_event(const Event& event, Candidate& candidate, double& step_began);

// Records the time of the step that began at `began`, unless that is 0.
void end_step(Candidate& candidate, double began, double now);

}  // namespace tvtriage
