#pragma once

#include "base/json.h"
#include "triage/inspection/device.h"

// A run remembers the --device of its capture or export, so that later readers need not name it.
namespace tvtriage {

void remember_device(const Device& device, Json& environment);
std::optional<Device> remembered_device(const Json& environment);

}  // namespace tvtriage
