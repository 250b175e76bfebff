#pragma once

#include "bundle/bundle.h"
#include "triage/diagnosis/attempt.h"

// What a candidate's replays say of it.
namespace tvtriage {

// One list for each command that ran the stored code, the latest first. Rebuilds are left out.
std::vector<std::vector<Attempt>> saved_replays(const Bundle& bundle, const Candidate& candidate);

// Nothing if fewer than two ran.
std::optional<Recurrence> recurrence_of(const std::vector<Attempt>& attempts, const Bundle& bundle,
                                        const Candidate& candidate, const Catalogue& catalogue);
// From the latest command that repeated it: others may have had other options.
std::optional<Recurrence> saved_recurrence(const Bundle& bundle, const Candidate& candidate,
                                           const Catalogue& catalogue);

}  // namespace tvtriage
