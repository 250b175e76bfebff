#pragma once

#include <optional>
#include <string>

#include "replay/replay_case.h"
#include "tuners/tvm/rpc/client.h"

// Which servers can call which artifacts. The protocol does not check it, and a mismatch crashes.
namespace tvtriage::rpc {

enum class Convention {
  kPackedFunc,  // up to TVM 0.20
  kEarlyFfi,    // 0.21: new arguments under the old names
  kFfi,
};

// "0.8 to 0.20".
std::string_view releases_of(Convention convention);

struct ServerTraits {
  Convention convention = Convention::kFfi;
  std::string kind;  // "Python", "C++", or empty for an app

  // "0.22 or later (Python server)".
  std::string text() const;
};

ServerTraits traits_of(Client& client, const Deadline& deadline);

// By its symbols, or else by the TVM that built it. Nothing if neither tells.
std::optional<Convention> convention_of(const Program& program);
std::optional<Convention> convention_of_release(const std::string& version);

// The machine that the server's own program is for. Empty if it cannot be told.
std::string machine_of(Client& client, const Deadline& deadline);

}  // namespace tvtriage::rpc
