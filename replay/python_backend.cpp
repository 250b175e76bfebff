#include "replay/python_backend.h"

namespace tvtriage {
namespace {

class PythonSession : public ReplaySession {
 public:
  PythonSession(const PythonChoice& choice, const ReplayJob& job, Attempt& attempt,
                ReplayEnvironment& now)
      : job_(job), attempt_(attempt), child_(choice, job.replay_case, job.program) {
    const PythonReply ready = child_.prepare(Step::kRun);
    attempt.where = child_.where(ready.version);
    attempt.add_notes(ready.notes);
    now.runtime = ready.version;
    now.variables = child_.variables();
  }

  void take(Step step, const Deadline& deadline) override {
    Json arguments = Json::object();
    if (step == Step::kAllocate || step == Step::kCheck)
      arguments["tensors"] = job_.tensors.native();
    const PythonReply reply = child_.ask(name_of(step), deadline, arguments);
    attempt_.add_notes(reply.notes);
    if (reply.has_no_more_steps) throw NoMoreSteps();
    if (step == Step::kTime) attempt_.run_seconds = reply.seconds;
  }

  std::optional<DeviceRecord> find_device(const Deadline& deadline) override {
    return child_.ask("find_device", deadline).device;
  }

  ChildProcess* child() override { return &child_.process(); }

 private:
  const ReplayJob& job_;
  Attempt& attempt_;
  PythonChild child_;
};

}  // namespace

std::unique_ptr<ReplaySession> PythonBackend::open(const ReplayJob& job, Attempt& attempt,
                                                   ReplayEnvironment& now) {
  return std::make_unique<PythonSession>(choice_, job, attempt, now);
}

}  // namespace tvtriage
