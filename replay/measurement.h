#pragma once

#include <string>
#include <vector>

#include "bundle/bundle.h"
#include "replay/rpc_client.h"
#include "replay/step_log.h"

namespace tvtriage {

// Seconds for each step.
struct StepLimits {
  double set_up = 0;  // connect, upload, load, allocate
  double run = 0;     // run, time
};

// What a runner does with one artifact, from upload to timing.
class Measurement {
 public:
  // Throws NotRun if the candidate's record is not enough to run it.
  Measurement(const Bundle& bundle, const Task& task, const Candidate& candidate);

  rpc::Device device() const { return device_; }
  // Gives the seconds per run, one for each repeat. Throws what the client throws.
  std::vector<double> take(rpc::Client& client, StepLimits limits, StepLog& log);

 private:
  void load(rpc::Client& client, const Deadline& deadline);
  void allocate(rpc::Client& client, const Deadline& deadline);
  std::vector<double> time(rpc::Client& client, const Deadline& deadline);

  std::string file_name_;
  rpc::Bytes artifact_;
  std::string entry_;
  Json evaluator_;
  double allocations_;  // the run timed each set of arguments within one limit
  rpc::Device device_;
  rpc::Values arguments_;
  rpc::Module module_;
  rpc::Handle function_;
};

}  // namespace tvtriage
