#pragma once

#include <string>

#include "triage/logs/byte_source.h"
#include "triage/logs/line_keywords.h"
#include "triage/logs/log_format.h"
#include "triage/logs/log_results.h"

namespace tvtriage {

// Triages logs and record files, one after another.
class LogTriage {
 public:
  LogTriage(const Catalogue& catalogue, const KeywordFinder& finder, TriageBuilder& builder);

  // Evidence cites the file as `name`, unless that is empty. `path` tells a reader which files
  // belong to one run. Throws Error, without the name, if the bytes are not a log. Returns whether
  // any line is a tuner's.
  bool read(Source bytes, const std::string& name, const fs::path& path);
  Triage finish();

 private:
  bool read_line(const Line& line, LineReader& lines, TracebackSplitter& other_text);

  const Catalogue& catalogue_;
  const KeywordFinder& finder_;
  TriageBuilder& builder_;
  LogResults results_;
  std::vector<std::pair<const LogFormat*, std::unique_ptr<LogReader>>> readers_;
};

Triage triage_log(std::string_view bytes, const Catalogue& catalogue, const KeywordFinder& finder);

}  // namespace tvtriage
