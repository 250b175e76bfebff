#pragma once

#include <map>
#include <string>
#include <vector>

#include "triage/logs/log_results.h"
#include "tuners/tvm/logs/records.h"
#include "tuners/tvm/logs/tuner_lines.h"

namespace tvtriage {

// Counts the trials of one MetaSchedule work folder. The task logs, the database and the scheduler
// log report the same trials in decreasing detail, so each adds only those that the earlier ones
// lack.
class MetaScheduleReader {
 public:
  explicit MetaScheduleReader(LogResults& results) : results_(results) {}

  // Returns the task of the trial. The caller counts the trial itself.
  std::int64_t read_trial(const TunerLine& trial);
  void read_record(const Record& record, const std::string& file, std::int64_t line);
  void read_scheduler_line(const TunerLine& parsed, const std::string& file, std::int64_t line);
  void note_failure(const Kind& kind);
  // Saves the config rules found in the database. It does not say why trials failed, so the rules
  // are reported only if all failures are of one kind.
  void hold(std::vector<Attribution> attributions) { attributions_ = std::move(attributions); }
  // Call once all its files are read.
  void finish();

 private:
  struct Task {
    std::int64_t id = 0;
    std::int64_t last_trial = 0;
  };
  // Records on consecutive lines with one task and outcome.
  struct Records {
    bool failed = false;
    std::size_t file = 0;
    std::int64_t line = 0;
    std::int64_t task = 0;
    std::int64_t count = 0;
    BestCandidate best;  // counted from the first of them
  };

  void add_records();

  LogResults& results_;
  std::map<std::int64_t, Task> tasks_;
  std::map<std::string, std::int64_t> task_of_workload_;
  std::int64_t passed_ = 0;
  std::int64_t failed_ = 0;
  std::int64_t passed_unmatched_ = 0;  // in a log, and in no record so far
  std::int64_t failed_unmatched_ = 0;
  std::vector<std::string> files_;
  std::vector<Records> records_;
  std::vector<Kind> kinds_;  // only the first two distinct kinds of failure
  std::vector<Attribution> attributions_;
  std::int64_t sent_ = 0;
  std::int64_t build_errors_ = 0;
  std::string build_errors_file_;
  std::int64_t build_errors_line_ = 0;
};

}  // namespace tvtriage
