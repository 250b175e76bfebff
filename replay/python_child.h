#pragma once

#include "replay/child_process.h"
#include "replay/replay_case.h"

namespace tvtriage {

// Which Python to start, and what it is to build.
struct PythonChoice {
  std::string python;         // empty: look for one
  std::string target;         // empty: the run's
  bool rebuild = false;       // from the tuner's decisions, rather than from the IR that they gave
  bool own_capture = false;   // then the run's own Python and variables come first
  bool keeps_python = false;  // the run's own comes first even for a rebuild
  bool resample = false;      // it builds new candidates of the task, in place of the stored one
  std::map<std::string, std::string> variables;  // that a fix sets
};

// `Reply` in python/tvtriage/child.py. Each request fills in only some of it.
// NOLINTNEXTLINE(bugprone-exception-escape): making a null Json cannot throw
struct PythonReply : ChildStatus {
  std::string version;  // of the tuner
  std::string llvm;
  std::string form;   // the stored form that it loaded
  std::string doubt;  // why a new failure to build would say nothing of the candidate
  std::optional<Target> target;
  std::optional<Program> program;
  std::optional<DeviceRecord> device;
  std::vector<double> seconds;
  std::string detail;
  bool has_no_more_steps = false;
  Json facts;
};

// The case's tuner and its adapter, in a child process.
class PythonChild {
 public:
  // Throws NotRun if there is no adapter, or no Python that has the tuner.
  PythonChild(const PythonChoice& choice, const ReplayCase& replay_case, const Program& program);

  // Gives it another case of the same run.
  void hand_over(const ReplayCase& replay_case, const Program& program);
  // Imports the tuner and loads what `step` needs: the build, the cost model or the run. The notes
  // also name the run's variables that are not set here. Throws NotRun.
  PythonReply prepare(Step step);
  // Calls a method of `Child`. Throws NotRun, StepFailed, TimedOut or PeerClosed.
  PythonReply ask(std::string_view method, const Deadline& deadline,
                  Json arguments = Json::object());
  // The same, for a request whose failure says nothing of the candidate. Throws only NotRun.
  PythonReply ask_or_not_run(std::string_view method, double seconds, Json arguments);

  const std::string& python() const { return python_; }
  // Those that were set for it.
  const std::map<std::string, std::string>& variables() const { return variables_; }
  ChildProcess& process() { return process_; }
  // "this machine, with Toy 1.2 (python3)".
  std::string where(const std::string& version) const;

 private:
  const Tuner& tuner_;
  PythonChoice choice_;
  std::string python_;
  std::vector<std::string> notes_;
  std::map<std::string, std::string> variables_;
  ChildProcess process_;
};

}  // namespace tvtriage
