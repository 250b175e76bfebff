#pragma once

#include <optional>

#include "triage/logs/line_reader.h"
#include "tuners/kernel_tuner/logs/trials.h"

namespace tvtriage::kernel_tuner {

// Reads what tune_kernel prints: "Using: DEVICE", then a line such as "tile=2, time=0.1ms" for each
// config. One that failed has no time. Other programs print such lines too, so they count only
// after that heading, or if they begin with one of Kernel Tuner's names for a block's size.
class Console {
 public:
  explicit Console(Trials& trials) : trials_(trials) {}

  bool take_line(const Line& line);
  void finish();

 private:
  bool take_config(const Line& line);
  bool hold(Trial trial);
  void begin_task(std::vector<std::string> names);
  void take_reason(const Line& line);
  void add_skipped();

  Trials& trials_;
  bool is_in_run_ = false;
  bool is_in_summary_ = false;      // which repeats the best configs
  std::vector<std::string> names_;  // of this run's parameters
  std::vector<Trial>
      held_;  // lines with no time, until one with a time shows that they are configs
  std::optional<Trial> skipped_;  // whose reason has been printed, and not yet its line
  std::string skipped_text_;
};

}  // namespace tvtriage::kernel_tuner
