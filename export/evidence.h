#pragma once

#include "bundle/salvage.h"
#include "export/selection.h"

// What lets a zip with few files give the causes that the whole bundle gives.
namespace tvtriage {

// Puts into the records what triage would read from files that may be left out.
void record_resources_for_export(const Bundle& bundle, const Selection& selection,
                                 Records& records);

// Empty if the two name the same causes.
std::string lost_causes(const Triage& original, const Triage& exported);

}  // namespace tvtriage
