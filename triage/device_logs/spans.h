#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "bundle/log_lines.h"

namespace tvtriage {

// The lines of a log from one connection or load to the next.
struct Span {
  enum class Anchor { kNone, kConnection, kLoad };

  Anchor anchor = Anchor::kNone;  // which kind of line `time` was taken from
  bool has_connection = false;
  bool has_ended = false;
  int port = 0;          // the client's
  int port_changes = 0;  // how often the server's listening port had changed by then
  int connecting_process = 0;
  int loading_process = 0;
  std::optional<double> time;  // by the log's clock, counting on past midnight
  std::optional<double> seen;  // arrival time, by capture's clock
  std::optional<double> lag;   // the smallest arrival time minus time stamp among its lines
  double resolution = 0;
  std::string file;
  std::size_t content = 0;  // a hash of that file's SHA-256, if the server gave it

  bool loads() const { return anchor == Anchor::kLoad; }
  bool knows(int process) const {
    return process != 0 && (process == connecting_process || process == loading_process);
  }
};

// A cleaned log line, with the index of its span.
struct PlacedLine {
  std::string text;
  std::size_t span = 0;
  bool is_mark = false;
  int process = 0;
  std::optional<double> time;
};

// Cuts one log into spans. The first span holds the lines before any connection or load.
class SpanReader {
 public:
  PlacedLine add(const LogLine& line);

  const std::vector<Span>& spans() const { return spans_; }
  // Whether times come from the log's time stamps, rather than from when the lines arrived.
  bool is_stamped() const { return clock_ && reported_marks_.empty(); }
  std::size_t current_span() const { return forgotten_ + spans_.size() - 1; }
  // Frees finished spans. For the second pass, which uses the spans from the first.
  void forget_old_spans();

 private:
  struct Mark {
    std::string_view kind;  // connect, wait, load, end; empty for none
    int port = 0;
    std::string file;
  };

  Mark mark_of(const LogLine& line, const std::string& text);
  bool continues_connection() const;

  std::vector<Span> spans_ = {Span()};
  std::size_t forgotten_ = 0;
  std::string server_port_;
  int port_changes_ = 0;
  std::optional<double> clock_;
  // The kinds of mark that the server's hook reports directly.
  std::set<std::string, std::less<>> reported_marks_;
};

// `tail -F a b` prints "==> a <==" wherever it changes file. Gives the name.
std::optional<std::string_view> file_heading(std::string_view line);

// The part of a name that survives linking on a server: "tmp_func_12" of "/a/tmp_func_12.tar.so".
std::string_view stem_of(std::string_view path);

}  // namespace tvtriage
