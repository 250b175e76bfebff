#pragma once

#include "replay/python_child.h"

namespace tvtriage {

struct CheckOptions {
  std::uint64_t seed = 0;
  std::optional<double> tolerance;  // absent: by the arguments' types
  fs::path dump_folder;

  // How the names of a candidate's dumped tensors begin. Empty if none are wanted.
  std::string dump_stem(std::int64_t candidate) const {
    return dump_folder.empty() ? "" : (dump_folder / std::to_string(candidate)).native();
  }
};

// Has python/tvtriage/check.py make a check's inputs and judge its outputs, whichever back end runs
// the kernel. The child stays while the task is the same, so that its reference is computed once.
class Checker {
 public:
  Checker(PythonChoice python, CheckOptions options)
      : python_(std::move(python)), options_(std::move(options)) {}

  // Gives the folder for a job's tensors. Throws NotRun: a fault here is not the candidate's.
  fs::path expect(const ReplayCase& replay_case, const Program& program);
  // Throws StepFailed, with the first index that differs, or NotRun.
  void compare(std::int64_t candidate);

 private:
  void ask(std::string_view method, Json arguments);

  PythonChoice python_;
  CheckOptions options_;
  std::optional<PythonChild> child_;
  std::int64_t task_ = 0;
};

}  // namespace tvtriage
