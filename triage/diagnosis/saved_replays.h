#pragma once

#include "bundle/bundle.h"
#include "triage/diagnosis/attempt.h"

// Reads a candidate's saved replays, and works out how reliably it fails.
namespace tvtriage {

// Those of one file. Empty if it is a later release's, or not ours.
std::vector<Attempt> saved_attempts(std::string_view text);

// One list of attempts per `replay` command, the latest first. Omits attempts that rebuilt the
// code.
std::vector<std::vector<Attempt>> saved_replays(const Bundle& bundle, const Candidate& candidate);

// Nothing if fewer than two attempts ran.
std::optional<Recurrence> recurrence_of(const std::vector<Attempt>& attempts, const Bundle& bundle,
                                        const Candidate& candidate, const Catalogue& catalogue);
// Uses only the latest command with several attempts, since other commands may have had other
// options.
std::optional<Recurrence> saved_recurrence(const Bundle& bundle, const Candidate& candidate,
                                           const Catalogue& catalogue);

}  // namespace tvtriage
