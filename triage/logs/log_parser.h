#pragma once

#include <optional>
#include <string>

#include "triage/logs/auto_scheduler.h"
#include "triage/logs/autotvm.h"
#include "triage/logs/record_file.h"
#include "triage/logs/traceback_splitter.h"

namespace tvtriage {

// Hands each line of one file to the reader that it is for.
class LogParser {
 public:
  LogParser(const Catalogue& catalogue, const KeywordFinder& finder, LogResults& results,
            MetaScheduleReader& meta_schedule, std::string file);

  void read(LineReader& lines);

 private:
  // A failed candidate whose error has not ended yet.
  struct OpenFailure {
    TrialName name;
    std::int64_t task = 0;
    bool of_meta_schedule = false;
    bool ends_at_tab = false;
  };

  // MetaSchedule prints a failed candidate's IR and trace, which are no evidence.
  enum class Dump { kNothing, kModule, kTrace };

  bool skips_dump(const Line& line);
  FoundKeywords find_keywords(std::string_view text, std::size_t from) const;
  void read_line(Line line);
  bool read_record(const Line& line);
  bool divides(Keyword keyword) const;
  void read_text(const Line& line, const FoundKeywords& keywords);
  void act_on(const TunerLine& said, Line& rest);
  void add_result(const TunerLine& said, const Line& rest, const OpenFailure& trial);
  void close_failure();

  const Catalogue& catalogue_;
  const KeywordFinder& finder_;
  LogResults& results_;
  std::string file_;
  AutoTvmReader autotvm_;
  AutoSchedulerReader auto_scheduler_;
  MetaScheduleReader& meta_schedule_;
  RecordFile records_;
  TracebackSplitter splitter_;
  std::optional<OpenFailure> failure_;
  ErrorBlock error_;
  std::size_t indent_ = 0;  // of the tuner's last line
  Dump dump_ = Dump::kNothing;
  int dump_stamps_ = 0;
};

}  // namespace tvtriage
