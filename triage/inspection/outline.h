#pragma once

#include "base/json.h"
#include "triage/inspection/artifact.h"

// An artifact's machines and symbols as JSON, which stand in for it where an export leaves it out.
namespace tvtriage {

Json outline_of(const Artifact& artifact);
// Nothing if `outline` is absent or malformed.
std::optional<Artifact> artifact_from_outline(const Json& outline);

}  // namespace tvtriage
