#pragma once

#include <dlfcn.h>

#include <memory>

#include "replay/driver/messages.h"
#include "replay/driver/plan.h"

namespace tvtriage {

// A GPU's own interface, opened at run time. It lives in a child process, which ends without
// releasing anything. Calls throw StepFailed with the driver's error, or NotRun.
class Driver {
 public:
  virtual ~Driver() = default;

  // The device's name and limits. If it gives none, it can compile but not launch.
  virtual DeviceRecord open(int device_index) = 0;
  // Fills in the report's build log, kernels and notes, even if it throws.
  virtual void build(const std::string& source, const Target& target, DriverReport& report) = 0;
  // Why nothing can be launched; empty if it can.
  virtual std::string obstacle() const { return ""; }
  // Whether it finds stray accesses itself. Margins around the buffers would hide those.
  virtual bool checks_bounds() const { return false; }

  // Buffers are numbered in the order of these calls. Kernels see `margin` bytes less at each end.
  virtual void allocate(const std::string& contents, std::size_t margin) = 0;
  // Waits for the kernel.
  virtual void launch(const Launch& launch) = 0;
  // `offset` counts from the start of the first margin.
  virtual std::string read(std::size_t buffer, std::size_t offset, std::size_t size) = 0;
};

std::unique_ptr<Driver> make_opencl_driver();
std::unique_ptr<Driver> make_cuda_driver();

template <typename Function>
Function* driver_function(void* library, const char* name) {
  void* address = ::dlsym(library, name);
  if (address == nullptr) throw NotRun("the driver has no {}", name).because(proof::kNoDevice);
  return reinterpret_cast<Function*>(address);
}

}  // namespace tvtriage
