#include "cli/servers.h"

#include <csignal>

namespace tvtriage::cli {

RemoteBackends servers_of(const DeviceRequest& request, double default_wait) {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGCHLD, SIG_DFL);
  RemoteBackends backends;
  if (!request.server && !request.tracker && !request.key) return backends;
  for (const auto& [id, code] : tuner_code<ServerProtocol>()) {
    backends.by_tuner[id] = code->make(
        {request.server, request.tracker, request.key, request.wait.value_or(default_wait)});
  }
  return backends;
}

}  // namespace tvtriage::cli
