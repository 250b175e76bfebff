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

// In a candidate's file, these stand before lines that prove nothing about it.
constexpr std::string_view kSharedLine = "[shared] ";
constexpr std::string_view kForeignLine = "[other process] ";
std::string without_foreign_lines(std::string_view log);

struct LogLine {
  std::string source;
  std::optional<double> seen;  // when capture got it; an attached log has none
  std::string text;
  bool may_be_late = false;  // it came as its command started, when old lines do
  // A server under capture says outright what its lines would only hint at.
  std::string mark;  // connect, load or end
  int port = 0;
  std::string file;
  std::string sha256;
};

// With its line feed.
std::string stored_form(const LogLine& line);

// The source of a piece of an attached log, which is its folder. Empty for any other file.
std::string_view attached_source(std::string_view file);
bool has_logs(const Run& run);
void for_each_log_line(const Bundle& bundle, const Run& run,
                       const std::function<void(const LogLine&)>& visit);

// Keeps what can stand in a file's name.
std::string source_name(std::string_view wanted);
std::string log_file_name(std::string_view source);

}  // namespace tvtriage
