#include "cli/servers.h"

#include <csignal>
#include <cstdlib>

namespace tvtriage::cli {
namespace {

std::string variable(const char* name, const char* fallback = "") {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : fallback;
}

Address tracker_from_environment() {
  const std::string host = variable("TVM_TRACKER_HOST");
  if (host.empty())
    throw Error(
        "name the tracker with --tracker HOST:PORT or TVM_TRACKER_HOST, or a server with --rpc");
  return Address::parse(Address{host, variable("TVM_TRACKER_PORT", "9190")}.text());
}

}  // namespace

std::optional<rpc::ServerChoice> servers_of(const DeviceRequest& request, double default_wait) {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGCHLD, SIG_DFL);
  if (!request.server && !request.tracker && !request.key) return std::nullopt;
  const std::string named = request.server.value_or(request.tracker.value_or(""));
  return rpc::ServerChoice{.address = named.empty() && !request.server ? tracker_from_environment()
                                                                       : Address::parse(named),
                           .is_tracker = !request.server,
                           .key = request.key.value_or(""),
                           .default_key = variable("TVM_TRACKER_KEY"),
                           .wait_seconds = request.wait.value_or(default_wait)};
}

}  // namespace tvtriage::cli
