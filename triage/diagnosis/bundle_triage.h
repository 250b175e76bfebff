#pragma once

#include "triage/diagnosis/diagnoser.h"
#include "triage/diagnosis/triage_builder.h"

namespace tvtriage {

Triage triage_bundle(const Bundle& bundle, const Catalogue& catalogue,
                     const std::optional<Device>& device = {});
// `diagnoser` must be new. Afterwards it knows every candidate.
Triage triage_bundle(const Bundle& bundle, const Catalogue& catalogue, Diagnoser& diagnoser);
// As one of several inputs: the candidates are numbered on, and evidence gives `name`.
void add_bundle(const Bundle& bundle, std::string_view name, const Catalogue& catalogue,
                const std::optional<Device>& device, TriageBuilder& builder);

// Whether the run is healthy, and its tuner could check winners that no one has checked.
Triage::Unchecked unchecked_results(const Bundle& bundle, const Triage& triage);

}  // namespace tvtriage
