#pragma once

#include <string>

#include <map>
#include <unordered_map>
#include "triage/logs/line_reader.h"
#include "tuners/tvm/logs/meta_schedule.h"
#include "tuners/tvm/logs/records.h"

namespace tvtriage {

// Counts the records of one file, and compares their configs at its end.
class RecordFile {
 public:
  RecordFile(LogResults& results, MetaScheduleReader& meta_schedule, std::string file)
      : results_(results),
        meta_schedule_(meta_schedule),
        file_(std::move(file)),
        samples_(file_.empty() ? "line" : file_ + " line") {}

  bool parse(std::string_view line) { return parse_record(line, record_); }
  void add_parsed(const Line& line);
  void finish();

 private:
  struct Task {
    std::int64_t id = 0;
    std::array<bool, 2> has_trace{};  // of a pass, and of a failure
  };

  Task& task_of_record();

  LogResults& results_;
  MetaScheduleReader& meta_schedule_;
  std::string file_;
  Record record_;
  Samples samples_;
  std::unordered_map<std::string, Task> tasks_;       // by key
  std::map<std::int64_t, std::string> first_traces_;  // whole records, by line
  std::vector<Kind> kinds_;                           // by outcome
};

}  // namespace tvtriage
