#pragma once

#include "replay/backend.h"
#include "replay/python_child.h"

namespace tvtriage {

// The local replay of every tuner: its adapter runs the program in a Python child.
class PythonBackend : public ReplayBackend {
 public:
  explicit PythonBackend(PythonChoice choice) : choice_(std::move(choice)) {}

  std::unique_ptr<ReplaySession> open(const ReplayJob& job, Attempt& attempt,
                                      ReplayEnvironment& now) override;

 private:
  PythonChoice choice_;
};

}  // namespace tvtriage
