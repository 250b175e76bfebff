#pragma once

#include <string>
#include <vector>

#include "replay/replay_case.h"
#include "tuners/tvm/rpc/client.h"
#include "replay/step_log.h"
#include "replay/buffers.h"

namespace tvtriage {

// What a runner does with one artifact in one session, a step at a time. The steps throw what the
// client throws.
class Measurement {
 public:
  // Throws NotRun if its record is not enough to run it.
  static void require_runnable(const Program& program);

  Measurement(const Program& program, rpc::Client& client);

  void upload(const Deadline& deadline);
  void load(const Deadline& deadline);
  // With no `inputs` the server fills the arguments, as it does for a tuner.
  void allocate(const Buffers* inputs, const Deadline& deadline);
  void run(const Deadline& deadline);
  Buffers outputs(const Deadline& deadline);
  // Seconds per run, one for each repeat. `runner` is a task's settings for it.
  std::vector<double> time(const Json& runner, const Deadline& deadline);
  // Never throws.
  void clean_up();

 private:
  rpc::Handle time_evaluator(const Json& runner, const Deadline& deadline);

  const Program& program_;
  rpc::Client& client_;
  rpc::Device device_;
  std::string entry_;
  rpc::Values arguments_;
  rpc::Module module_;
  rpc::Handle function_;
};

}  // namespace tvtriage
