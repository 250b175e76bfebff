#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "triage/logs/line_keywords.h"

namespace tvtriage {

// What a tuner or a server says in a part of a line.
struct TunerLine {
  Keyword keyword = Keyword::kNumberedResult;
  std::size_t begin = 0;
  std::size_t end = 0;      // where an error's text, or anything else, starts
  std::int64_t number = 0;  // the trial's, or a count of trials
  std::int64_t task = -1;   // if the line gives it
  bool failed = false;      // in a progress line: nothing has passed yet
  bool of_auto_scheduler = false;
};

// Reads the words around the divider. Nothing if they are not the tuner's, such as in source code.
std::optional<TunerLine> parse_tuner_line(std::string_view text, const FoundKeywords& keywords);

}  // namespace tvtriage
