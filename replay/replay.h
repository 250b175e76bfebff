#pragma once

#include <optional>
#include <string>

#include "replay/checker.h"
#include "replay/python_backend.h"
#include "replay/recorded_run.h"
#include "replay/step_log.h"

namespace tvtriage {

struct ReplayOptions {
  RemoteBackends servers;
  std::shared_ptr<ReplayBackend> driver;  // null unless one is named
  PythonChoice python;
  std::optional<double> timeout;  // for every step, in place of the run's own limits
  bool checks = false;
  CheckOptions check;
  bool locates = false;
  int repeat = 1;
  int jobs = 1;
  Device limits_of_samples;  // which new candidates must keep to
  bool only_builds = false;
  std::string refusal;  // why no code of the bundle may run; empty if the user trusts it
};

// Replays candidates one after another, for one thread.
class Replayer {
 public:
  Replayer(const ReplayOptions& options, RecordedRun& run, StepLog::Listener on_step)
      : options_(options),
        run_(run),
        on_step_(std::move(on_step)),
        local_(options.python),
        checker_(options.python, options.check) {}

  Replayed replay(const ReplayCase& replay_case);

 private:
  // What all of a candidate's attempts share.
  struct Preparation;

  StepLimits limits_for(const ReplayCase& replay_case, double least) const;
  void prepare(Preparation& shared);
  void repeat_stage(Preparation& shared, Step stage);
  void locate(Preparation& shared);
  Attempt attempt(const Preparation& shared);
  void run_program(const Preparation& shared, Attempt& attempt, ReplayEnvironment& now);
  void judge(const Preparation& shared, Attempt& attempt, const ReplayEnvironment& now);
  bool deserves_second_session(const Attempt& attempt, const std::string& tracker) const;

  const ReplayOptions& options_;
  RecordedRun& run_;
  StepLog::Listener on_step_;
  PythonBackend local_;
  Checker checker_;
};

}  // namespace tvtriage
