#pragma once

#include <map>
#include <string>

#include "triage/logs/byte_source.h"
#include "triage/logs/line_keywords.h"
#include "triage/logs/log_results.h"
#include "triage/logs/meta_schedule.h"

namespace tvtriage {

// Triages logs and record files, one after another.
class LogTriage {
 public:
  LogTriage(const Catalogue& catalogue, const KeywordFinder& finder, TriageBuilder& builder)
      : catalogue_(catalogue), finder_(finder), builder_(builder), results_(catalogue, builder) {}

  // Evidence gives `name` unless it is empty. Files with the same `run` may tell of the same
  // trials. Throws Error, without the name, if the bytes are no log.
  void read(Source bytes, const std::string& name, const std::string& run);
  Triage finish();

 private:
  const Catalogue& catalogue_;
  const KeywordFinder& finder_;
  TriageBuilder& builder_;
  LogResults results_;
  std::map<std::string, MetaScheduleReader> work_folders_;
};

Triage triage_log(std::string_view bytes, const Catalogue& catalogue);

}  // namespace tvtriage
