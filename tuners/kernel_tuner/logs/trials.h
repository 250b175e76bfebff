#pragma once

#include "triage/comparison/samples.h"
#include "triage/logs/log_results.h"

namespace tvtriage::kernel_tuner {

// One config, as a results file or the console gives it.
struct Trial {
  Features parameters;
  std::string failure;  // empty if it passed; the signatures know these texts
  double seconds = 0;
  std::int64_t line = 0;
};

Feature feature_of(std::string name, const Json& value);

// The failure that one of Kernel Tuner's markers, such as "InvalidConfig", stands for. Empty for
// any other word.
std::string failure_marked_by(std::string_view word);

// Counts the trials of one file, and finds the rules that separate their failures.
class Trials {
 public:
  explicit Trials(LogResults& results) : results_(results) {}

  void begin_task(std::string name);
  void add(const Trial& trial);
  void note_unread(std::string note) { results_.add_unread(std::move(note)); }
  void finish();

 private:
  static constexpr const char* kUnnamed = "the kernel";  // Only a cache file names it.

  LogResults& results_;
  Samples samples_{"line"};
  std::vector<Kind> kinds_;
  std::string task_name_ = kUnnamed;
  std::int64_t task_ = 0;  // 0 until the task has a trial
};

}  // namespace tvtriage::kernel_tuner
