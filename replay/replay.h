#pragma once

#include <optional>
#include <string>

#include "replay/driver/driver_backend.h"
#include "replay/python_child.h"
#include "replay/replay_verdict.h"
#include "tuners/tvm/rpc/servers.h"

namespace tvtriage {

struct ReplayOptions {
  std::optional<rpc::ServerChoice> server;
  std::optional<DriverChoice> driver;
  TvmChoice tvm;
  std::optional<double> timeout;  // for every step, in place of the run's own limits
  bool check = false;
  std::uint64_t seed = 0;
  std::optional<double> tolerance;
  fs::path dump_folder;
  int repeat = 1;
  int jobs = 1;
  std::string refusal;  // why no code of the bundle may run; empty if the user trusts it
};

// Replays candidates one after another, for one thread. `servers` is null unless one is named.
class Replayer {
 public:
  Replayer(const ReplayOptions& options, VerdictMaker& verdicts, rpc::Servers* servers,
           StepLog::Listener on_step)
      : options_(options), verdicts_(verdicts), servers_(servers), on_step_(std::move(on_step)) {}

  Replayed replay(const ReplayCase& replay_case);

 private:
  // What all of a candidate's attempts share.
  struct Preparation;

  void prepare(Preparation& shared);
  void build(Preparation& shared, Step stage);
  void expect(const Preparation& shared);
  Attempt attempt(const Preparation& shared);
  Place run_with_tvm(const Preparation& shared, Attempt& attempt, ReplayEnvironment& now);
  bool deserves_second_session(const Attempt& attempt) const;

  const ReplayOptions& options_;
  VerdictMaker& verdicts_;
  rpc::Servers* servers_;
  StepLog::Listener on_step_;
  std::optional<Expectation> expected_;
  std::string expected_for_;  // a task and its arguments
};

}  // namespace tvtriage
