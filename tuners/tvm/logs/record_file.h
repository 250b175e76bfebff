#pragma once

#include <string>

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
  void add_parsed(std::int64_t line);
  void finish();

 private:
  LogResults& results_;
  MetaScheduleReader& meta_schedule_;
  std::string file_;
  Record record_;
  Samples samples_;
  std::vector<Kind> kinds_;  // by outcome
};

}  // namespace tvtriage
