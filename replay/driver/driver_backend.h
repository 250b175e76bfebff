#pragma once

#include "replay/backend.h"

namespace tvtriage {

struct DriverChoice {
  std::string name;  // "opencl" or "cuda"
  int device_index = 0;
  std::string executable;  // this program
};

// Compiles a program's device source and launches its kernels, with no part of the tuner.
class DriverBackend : public ReplayBackend {
 public:
  explicit DriverBackend(DriverChoice choice) : choice_(std::move(choice)) {}

  std::unique_ptr<ReplaySession> open(const ReplayJob& job, Attempt& attempt,
                                      ReplayEnvironment& now) override;
  bool compiles_source() const override { return true; }
  bool finds_stray_accesses() const override;
  // A driver may compile at the first launch, and a simulator is slow.
  double least_seconds() const override { return 60; }

 private:
  DriverChoice choice_;
};

}  // namespace tvtriage
