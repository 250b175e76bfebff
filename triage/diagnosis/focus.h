// Narrows a triage to what a bug report is about.
#pragma once

#include "triage/diagnosis/diagnoser.h"
#include "triage/diagnosis/triage_builder.h"

namespace tvtriage {

// Puts the candidate's finding first, with the candidate as its example and its evidence. The
// triage must be of this bundle alone.
void focus_on_candidate(Triage& triage, const Candidate& candidate, Diagnoser& diagnoser);
// Drops the findings of other causes. Throws Error if none is left.
void keep_only_cause(Triage& triage, const Signature& cause);

}  // namespace tvtriage
