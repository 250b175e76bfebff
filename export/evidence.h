#pragma once

#include "bundle/salvage.h"
#include "export/selection.h"

// Keeps triage of an exported zip in agreement with triage of the whole bundle.
namespace tvtriage {

// Puts into the records what triage would read from files that may be left out.
void record_resources_for_export(const Bundle& bundle, const Selection& selection,
                                 Records& records);

// A note on how the causes differ between the two, or empty if they do not.
std::string lost_causes(const Triage& original, const Triage& exported);

}  // namespace tvtriage
