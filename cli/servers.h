#pragma once

#include "cli/commands.h"
#include "tuners/tvm/rpc/servers.h"

namespace tvtriage::cli {

// Nothing if the request names no server. Also readies this process for sockets and children.
std::optional<rpc::ServerChoice> servers_of(const DeviceRequest& request, double default_wait);

}  // namespace tvtriage::cli
