#pragma once

#include <optional>
#include <string>

#include "triage/logs/log_format.h"
#include "tuners/tvm/logs/auto_scheduler.h"
#include "tuners/tvm/logs/autotvm.h"
#include "tuners/tvm/logs/record_file.h"

namespace tvtriage {

// Passes each tuner line in one file to the AutoTVM, auto_scheduler or MetaSchedule reader, and
// collects the error text of each failed trial.
class TvmFileReader {
 public:
  TvmFileReader(const LogFormat& format, const LogFile& file, LogResults& results,
                MetaScheduleReader& meta_schedule);

  // As in LogReader. `keywords` are those of the whole line.
  bool take_line(const Line& line);
  void read_line(Line line, FoundKeywords keywords);
  void finish();

 private:
  // A failed candidate whose error has not ended yet.
  struct OpenFailure {
    TrialName name;
    std::int64_t task = 0;
    bool of_meta_schedule = false;
    bool ends_at_tab = false;
  };

  // Which part of MetaSchedule's dump of a failed candidate (IR, then trace) is being skipped.
  enum class Dump { kNothing, kModule, kTrace };

  bool continues_dump(std::string_view text);
  bool skips_dump(const Line& line);
  FoundKeywords find_keywords(std::string_view text, std::size_t from) const;
  void read_parts(Line line, FoundKeywords keywords, std::size_t indent);
  void read_stack();
  bool read_record(const Line& line);
  bool splits_line_at(Keyword keyword) const;
  void read_text(const Line& line, const FoundKeywords& keywords);
  void act_on(const TunerLine& parsed, Line& rest);
  void add_result(const TunerLine& parsed, const Line& rest, const OpenFailure& trial);
  void close_failure();

  const LogFormat& format_;
  const LogFile& file_;
  LogResults& results_;
  AutoTvmReader autotvm_;
  AutoSchedulerReader auto_scheduler_;
  MetaScheduleReader& meta_schedule_;
  RecordFile records_;
  std::optional<OpenFailure> failure_;
  ErrorBlock error_;
  std::size_t indent_ = 0;  // of the tuner's last line
  Dump dump_ = Dump::kNothing;
  int dump_stamps_ = 0;
};

}  // namespace tvtriage
