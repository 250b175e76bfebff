#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "triage/logs/line_keywords.h"

namespace tvtriage {

enum class Keyword {
  kNumberedResult,  // AutoTVM and auto_scheduler: "No: 3  GFLOPS: ..."
  kProgress,        // AutoTVM
  kBatch,           // auto_scheduler
  kTrial,           // MetaSchedule's task log
  kSentToBuilder,   // MetaSchedule's scheduler log
  kBuildErrors,     // the same
  kLoad,            // an RPC server
  kTotalCost,       // follows the error in a MeasureResult
  kConfig,          // follows AutoTVM's error
  kModule,          // follows MetaSchedule's error
};

// What a tuner or a server says in a part of a line.
struct TunerLine {
  Keyword keyword = Keyword::kNumberedResult;
  std::size_t begin = 0;
  std::size_t end = 0;      // where an error's text, or anything else, starts
  std::int64_t number = 0;  // the trial's, or a count of trials
  std::int64_t task = -1;   // if the line gives it
  bool failed = false;      // in a progress line: nothing has passed yet
  bool of_auto_scheduler = false;
  std::string_view task_name;  // a view into the line
  double seconds = 0;          // of a pass, if the line gives them in full
};

// Reads the words around the keyword. Nothing if they are not the tuner's, such as in source code.
std::optional<TunerLine> parse_tuner_line(std::string_view text, const FoundKeywords& keywords);

}  // namespace tvtriage
