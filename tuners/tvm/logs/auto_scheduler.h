#pragma once

#include <array>
#include <string_view>

#include "triage/logs/log_results.h"
#include "tuners/tvm/logs/tuner_lines.h"

namespace tvtriage {

// Counts auto_scheduler's trials from progress marks such as "..*E*". Trials whose results are then
// printed in full are subtracted, to avoid counting them twice.
class AutoSchedulerReader {
 public:
  explicit AutoSchedulerReader(LogResults& results) : results_(results) {}

  void start_batch(std::int64_t size);
  // Takes any progress marks off the start of `text`.
  void read_marks(std::string_view& text, std::int64_t line);
  // Returns the task of the result. The caller counts the result itself.
  std::int64_t read_result(const TunerLine& result, std::string_view error);
  void finish_batch();

 private:
  enum Outcome { kBuildError, kRunError, kBuildTimeout, kRunTimeout, kOutcomes };

  struct Batch {
    std::int64_t announced = 0;
    std::int64_t builds = 0;
    std::int64_t runs = 0;
    std::array<std::int64_t, kOutcomes> failed{};
    std::int64_t passed = 0;
    std::int64_t printed = 0;  // in full
    std::int64_t line = 0;
    bool running = false;  // the last mark was a star
  };

  void count_marks(std::string_view marks);

  LogResults& results_;
  Batch batch_;
  std::int64_t task_ = 0;
  std::int64_t last_result_ = 0;
};

}  // namespace tvtriage
