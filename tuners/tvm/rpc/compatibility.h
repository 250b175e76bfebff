#pragma once

#include <optional>
#include <string>

#include "replay/replay_case.h"
#include "tuners/tvm/rpc/client.h"

// Which servers can call which artifacts. The protocol does not check it, and a mismatch crashes.
namespace tvtriage {

enum class Convention {
  kPackedFunc,  // up to TVM 0.20
  kEarlyFfi,    // 0.21: new arguments under the old names
  kFfi,
};

struct ServerTraits {
  Convention convention = Convention::kFfi;
  std::string kind;  // "Python", "C++", or empty for an app

  // "0.22 or later (Python server)".
  std::string text() const;
};

ServerTraits traits_of(rpc::Client& client, const Deadline& deadline);

// By its symbols, or else by the TVM that built it. Nothing if neither tells.
std::optional<Convention> convention_of(const Program& program);
std::optional<Convention> convention_of_release(const std::string& version);

// Throws NotRun if the server cannot call it.
void require_compatible(const Program& program, const ServerTraits& server);

// The machine that the server's own program is for. Empty if it cannot be told.
std::string machine_of(rpc::Client& client, const Deadline& deadline);

}  // namespace tvtriage
