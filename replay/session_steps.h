#pragma once

#include "tuners/tvm/rpc/compatibility.h"
#include "tuners/tvm/rpc/measurement.h"

namespace tvtriage {

// A replay's steps in one RPC session. They throw NotRun, or what the client throws.
class SessionSteps {
 public:
  SessionSteps(const ReplayCase& replay_case, const Program& program, StepLimits limits,
               Attempt& attempt)
      : case_(replay_case), program_(program), limits_(limits), attempt_(attempt) {}

  // The end of `connect`: asks what the server and its device are.
  void meet(rpc::Client& client);
  // From `upload` to `time`. `expected` is null if the outputs are not checked.
  void measure(rpc::Client& client, const Expectation* expected, StepLog& log);

  const ServerTraits& server() const { return server_; }
  bool lacks_device() const { return lacks_device_; }

 private:
  void load(Measurement& measurement, rpc::Client& client, const Deadline& deadline);
  bool cannot_link(std::string_view error) const;

  const ReplayCase& case_;
  const Program& program_;
  StepLimits limits_;
  Attempt& attempt_;
  ServerTraits server_;
  bool lacks_device_ = false;
};

}  // namespace tvtriage
