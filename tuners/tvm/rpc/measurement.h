#pragma once

#include <string>
#include <vector>

#include "replay/replay_case.h"
#include "tuners/tvm/rpc/client.h"

namespace tvtriage::rpc {

// What a runner does with one artifact in one session, a step at a time. The steps throw what the
// client throws.
class Measurement {
 public:
  // Throws NotRun if its record is not enough to run it.
  static void require_runnable(const Program& program);

  Measurement(const Program& program, Client& client);

  void upload(const Deadline& deadline);
  void load(const Deadline& deadline);
  // With no folder of a check's `tensors`, the server fills the arguments, as it does for a tuner.
  void allocate(const fs::path& tensors, const Deadline& deadline);
  void run(const Deadline& deadline);
  void save_outputs(const fs::path& tensors, const Deadline& deadline);
  // Seconds per run, one for each repeat. `runner` is a task's settings for it.
  std::vector<double> time(const Json& runner, const Deadline& deadline);
  // Never throws.
  void clean_up();

 private:
  Handle time_evaluator(const Json& runner, const Deadline& deadline);

  const Program& program_;
  Client& client_;
  Device device_;
  std::string entry_;
  Values arguments_;
  Module module_;
  Handle function_;
};

}  // namespace tvtriage::rpc
