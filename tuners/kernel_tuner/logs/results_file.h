#pragma once

#include "triage/logs/log_format.h"
#include "tuners/kernel_tuner/logs/object_text.h"
#include "tuners/kernel_tuner/logs/trials.h"

namespace tvtriage::kernel_tuner {

// Reads a cache file or a T4 file an entry at a time, however it is indented or cut off.
class ResultsFile {
 public:
  enum Keyword { kCacheHeader, kCacheEntry, kT4Entry };
  static std::vector<LiteralScanner::Literal> keywords();

  ResultsFile(Trials& trials, LogResults& results) : trials_(trials), results_(results) {}

  // These two give false for a line that is not, or not yet, known to be of such a file.
  bool take_line(const Line& line);
  bool begin_at(const Line& line, Keyword keyword);
  void finish(std::string_view file);

 private:
  enum class Part { kNone, kHeader, kCache, kT4 };

  void begin(Part part);
  void end_part();
  bool continues(const Line& line);
  void read(std::string_view rest, std::int64_t line);
  void read_header(std::string_view& rest);
  bool open_entry(std::string_view& rest);
  void close_entry();

  Trials& trials_;
  LogResults& results_;
  Part part_ = Part::kNone;
  bool is_certain_ = false;  // that the JSON is a results file
  bool lacks_end_ = false;   // Nothing has closed the list since its last entry.
  bool is_unfinished_ = false;
  std::string kernel_;
  std::string header_;
  std::vector<std::string> names_;
  ObjectText entry_;
  std::string key_;
  std::int64_t entry_line_ = 0;
  std::int64_t last_line_ = 0;
  std::int64_t unread_ = 0;
};

}  // namespace tvtriage::kernel_tuner
