#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "bundle/bundle.h"

// Device logs. A run keeps all their lines as JSON, in files under logs/ whose names sort in
// order. A candidate has logs/SOURCE.txt, with the lines that were matched to it.
namespace tvtriage {

constexpr std::size_t kMaxLogLine = 16 * kKiB;

// In a candidate's log file, these prefixes mark lines that must not be used as evidence about it.
constexpr std::string_view kSharedLine = "[shared] ";
constexpr std::string_view kForeignLine = "[other process] ";
std::string without_foreign_lines(std::string_view log);

struct LogLine {
  std::string source;
  std::optional<double> seen;  // when capture received it; absent in an attached log
  std::string text;
  bool may_be_late = false;  // it arrived just as the log command started, so it may be an old line
  // Set by the hook in a captured server, which reports events directly instead of by log text.
  std::string mark;  // connect, load or end
  int port = 0;
  std::string file;
  std::string sha256;
};

// With its line feed.
std::string stored_form(const LogLine& line);

// The log's name if `file` is a piece of an attached log (logs/NAME/...), else empty.
std::string_view attached_source(std::string_view file);
bool has_logs(const Run& run);
// `piece` is the name of one of the run's files under logs/.
void for_each_log_line(const Bundle& bundle, const Run& run, const std::string& piece,
                       const std::function<void(const LogLine&)>& visit);
void for_each_log_line(const Bundle& bundle, const Run& run,
                       const std::function<void(const LogLine&)>& visit);

// Makes `wanted` safe to use as a file name.
std::string source_name(std::string_view wanted);
std::string log_file_name(std::string_view source);

}  // namespace tvtriage
