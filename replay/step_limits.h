#pragma once

#include "bundle/records.h"

namespace tvtriage {

// Seconds for each step.
struct StepLimits {
  double set_up = 0;  // connect, upload, load, allocate, check
  double run = 0;     // run, time
  double build = 0;
  double cost_model = 0;

  static StepLimits all(double seconds) { return {seconds, seconds, seconds, seconds}; }
  // The run's own limits, none of them under `least`.
  static StepLimits of(const Task& task, double least = 0);

  double operator[](Step step) const;
};

}  // namespace tvtriage
