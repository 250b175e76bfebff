#pragma once

#include "replay/child_process.h"
#include "triage/diagnosis/attempt.h"

// What passes between tvtriage and the child that opens a driver.
namespace tvtriage {

struct DriverJob {
  std::string driver;  // "opencl" or "cuda"
  int device_index = 0;
  std::string source;
  Target target;
  std::vector<Argument> arguments;
  Launches launches;
  std::string tensors;  // the folder of a check, or empty
  bool is_sanitized = false;
};

// One follows each of `connect`, `build`, `allocate`, `run` and `time`, until one holds a failure.
struct DriverReport : ChildStatus {
  DeviceRecord device;
  std::string build_log;
  std::vector<KernelFigures> kernels;
  std::string nvcc;    // its version
  std::string kernel;  // the last one launched
  double seconds = 0;
};

void to_json(Json& json, const DriverJob& job);
void from_json(const Json& json, DriverJob& job);
void to_json(Json& json, const DriverReport& report);
void from_json(const Json& json, DriverReport& report);

}  // namespace tvtriage
