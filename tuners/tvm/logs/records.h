#pragma once

#include <string>
#include <string_view>

#include "triage/comparison/samples.h"

// The JSON lines in which the tuners store their measurements.
namespace tvtriage {

struct Record {
  enum class Format { kAutoTvm, kAutoScheduler, kMetaSchedule, kWorkload };

  Format format = Format::kAutoTvm;
  bool failed = false;
  int error_number = 0;  // MetaSchedule stores none
  double seconds = 0;    // the mean of a pass
  std::string task_key;
  std::string task_name;
  Features config;
};

// False if the line is no whole record. `record` is passed in so that its memory is used again.
bool parse_record(std::string_view line, Record& record);

// A failed record's error number, in the words that the tuner's log would use.
std::string error_text(const Record& record);

}  // namespace tvtriage
