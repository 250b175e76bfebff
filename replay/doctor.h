#pragma once

#include "replay/python_child.h"
#include "tuners/tvm/rpc/servers.h"
#include "triage/diagnosis/doctor_step.h"
#include "triage/inspection/device.h"

namespace tvtriage {

struct DoctorOptions {
  TvmChoice tvm;
  std::optional<rpc::ServerChoice> server;
  std::optional<Device> device;
  double timeout = 0;  // for each step
};

// Takes a tiny kernel through every step that a candidate takes, as far as it gets. Throws Error
// if TVM does not accept the target.
DoctorReport check_set_up(const DoctorOptions& options, const Catalogue& catalogue,
                          const std::function<void(const DoctorStep&)>& on_step);

}  // namespace tvtriage
