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

  Anchor anchor = Anchor::kNone;  // the line whose time is given
  bool has_connection = false;
  bool has_ended = false;
  int port = 0;   // the client's
  int moves = 0;  // how often the server had begun to listen on another port by then
  int connecting_process = 0;
  int loading_process = 0;
  std::optional<double> time;  // by the log's clock, counting on past midnight
  std::optional<double> seen;  // by capture's
  std::optional<double> lag;   // the least by which any of its lines was seen after its time
  double resolution = 0;
  std::string file;
  std::size_t content = 0;  // a hash of that file's SHA-256, if the server gave it

  bool loads() const { return anchor == Anchor::kLoad; }
  bool knows(int process) const {
    return process != 0 && (process == connecting_process || process == loading_process);
  }
};

// One line, as its stream's reader saw it.
struct PlacedLine {
  std::string text;
  std::size_t span = 0;
  bool is_mark = false;
  int process = 0;
  std::optional<double> time;
};

// Cuts one stream of lines into spans. The first holds what comes before any mark.
class SpanReader {
 public:
  PlacedLine add(const LogLine& line);

  const std::vector<Span>& spans() const { return spans_; }
  // If not, times are those of arrival.
  bool is_stamped() const { return clock_ && told_.empty(); }
  // Frees those that are finished, on a second reading that has them from the first.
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
  int moves_ = 0;
  std::optional<double> clock_;
  std::set<std::string, std::less<>> told_;  // the kinds of mark that the server states
};

// `tail -F a b` prints "==> a <==" wherever it changes file. Gives the name.
std::optional<std::string_view> file_heading(std::string_view line);

// What a file keeps of its name when a server links it: "tmp_func_12" of "/a/tmp_func_12.tar.so".
std::string_view stem_of(std::string_view path);

}  // namespace tvtriage
