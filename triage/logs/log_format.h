#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "triage/logs/line_reader.h"
#include "triage/logs/log_results.h"
#include "triage/logs/traceback_splitter.h"

// The interface that a tuner implements so that its logs and record files can be read.
namespace tvtriage {

// The file that is being read.
struct LogFile {
  std::string name;  // for evidence; empty if it is the only input
  fs::path path;
  LineReader& lines;
  const Catalogue& catalogue;
  const KeywordFinder& finder;
  TracebackSplitter& other_text;  // takes any part of a line that is not the tuner's
};

// Reads all the files of one command, one after another.
class LogReader {
 public:
  virtual ~LogReader() = default;

  // `file` lives until `end_file`.
  virtual void begin_file(const LogFile& file) = 0;
  // Called first for every line. True if the reader consumed it, as it does in the middle of an
  // error.
  virtual bool take_line(const Line& line) = 0;
  // A line that no reader took, whose first keyword is one of this format's.
  virtual void read_keyword_line(const Line& line, const FoundKeywords& found) = 0;
  virtual void end_file() = 0;
  virtual void finish() = 0;
};

class LogFormat {
 public:
  virtual ~LogFormat() = default;

  // The words that mark its lines. Each has at least LiteralScanner::kMinLength bytes, and an id of
  // the format's choice.
  virtual std::vector<LiteralScanner::Literal> keywords() const = 0;
  // A hash of the values parsed around the keyword; nothing if the line is not really the tuner's.
  // Used to check whether joining wrapped lines has repaired one.
  virtual std::optional<std::uint64_t> recognise(std::string_view text,
                                                 const FoundKeywords& found) const = 0;
  virtual std::unique_ptr<LogReader> make_reader(LogResults& results) const = 0;
};

}  // namespace tvtriage
