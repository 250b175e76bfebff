#pragma once

#include "triage/logs/log_results.h"
#include "tuners/tvm/logs/tuner_lines.h"

namespace tvtriage {

// Counts each AutoTVM trial once, although both progress lines and debug lines report it.
class AutoTvmReader {
 public:
  explicit AutoTvmReader(LogResults& results) : results_(results) {}

  void read_progress(const TunerLine& progress, std::int64_t line);
  // Returns the task of the result. The caller counts the result itself.
  std::int64_t read_result(const TunerLine& result);
  void finish_task();

 private:
  void count_up_to(std::int64_t trial);
  std::int64_t current_task();

  LogResults& results_;
  std::int64_t task_ = 0;
  std::int64_t counted_ = 0;  // the number of the last trial counted
  TunerLine progress_;
  std::int64_t progress_line_ = 0;
};

}  // namespace tvtriage
