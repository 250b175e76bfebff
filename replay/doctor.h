#pragma once

#include "replay/backend.h"
#include "replay/python_child.h"
#include "triage/diagnosis/doctor_step.h"
#include "triage/inspection/device.h"

namespace tvtriage {

struct DoctorOptions {
  PythonChoice python;
  RemoteBackends servers;
  std::optional<Device> device;
  double timeout = 0;  // for each step
  const Tuner* tuner = &default_tuner();
};

// Has the tuner build y = 2x + 1, and takes that through a replay's steps, as far as it
// gets. Throws Error if the tuner does not accept the target.
DoctorReport check_set_up(const DoctorOptions& options, const Catalogue& catalogue,
                          const std::function<void(const DoctorStep&)>& on_step);

}  // namespace tvtriage
