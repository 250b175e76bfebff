#pragma once

#include "bundle/bundle.h"
#include "triage/tally.h"

namespace tvtriage {

// Nothing unless the candidate failed.
std::optional<Diagnosis> diagnose_recorded(const Bundle& bundle, const Candidate& candidate,
                                           const Catalogue& catalogue);
Triage triage_bundle(const Bundle& bundle, const Catalogue& catalogue);

// As one of several inputs: the candidates are numbered on, and evidence gives `name`.
void add_bundle(const Bundle& bundle, std::string_view name, const Catalogue& catalogue,
                Tally& tally);

}  // namespace tvtriage
