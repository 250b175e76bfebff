#pragma once

#include "cli/commands.h"
#include "replay/backend.h"

namespace tvtriage::cli {

// Empty if the request names no server. Also readies this process for sockets and children.
RemoteBackends servers_of(const DeviceRequest& request, double default_wait);

}  // namespace tvtriage::cli
