#pragma once

#include <array>
#include <string_view>

#include <vector>
#include "triage/logs/log_results.h"
#include "tuners/tvm/logs/tuner_lines.h"

namespace tvtriage {

// Counts auto_scheduler's trials from its progress marks. Each candidate of a batch gets ".", ".E"
// or
// ".T" for its build, and then each that was built gets "*", "*E" or "*T" for its run. Trials whose
// results are printed in full are not counted twice.
class AutoSchedulerReader {
 public:
  explicit AutoSchedulerReader(LogResults& results) : results_(results) {}

  void start_batch(std::int64_t size);
  // Takes any progress marks off the start of `text`.
  void read_marks(std::string_view& text, std::int64_t line);
  // Marks go on where other output has left off, so they may also end a line.
  void read_trailing_marks(std::string_view text, std::int64_t line) {
    if (batch_.announced > 0) find_trailing_marks(text, line);
  }
  // Returns the task of the result. The caller counts the result itself.
  std::int64_t read_result(const TunerLine& result);
  void finish_batch();

 private:
  enum Outcome : char { kBuildError, kRunError, kBuildTimeout, kRunTimeout, kFine, kUnreported };
  struct Batch {
    std::int64_t announced = 0;
    std::vector<Outcome> builds;
    std::vector<Outcome> runs;
    std::int64_t failed_builds = 0;
    std::int64_t printed = 0;  // in full
    std::int64_t printed_failures = 0;
    std::int64_t line = 0;
  };

  std::int64_t runs_to_come() const;
  void find_trailing_marks(std::string_view text, std::int64_t line);
  void count_marks(std::string_view marks, std::int64_t line);
  void add_trials(Outcome outcome, std::int64_t count, std::int64_t line);

  LogResults& results_;
  Batch batch_;
  std::int64_t task_ = 0;
  std::int64_t last_result_ = 0;
};

}  // namespace tvtriage
