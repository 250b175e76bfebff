#pragma once

#include <string>
#include <string_view>

#include "capture/backlog_filter.h"
#include "capture/spool.h"

namespace tvtriage {

// Cuts one source's bytes into lines, and adds them to the spool with the time of their arrival.
class LogSink {
 public:
  LogSink(const Spool& spool, std::string source) : spool_(spool), source_(std::move(source)) {}

  // These never throw: lines that a full disk refuses are lost.
  void add(std::string_view bytes);
  void end_line();
  // Call when the log command restarts, since it may print old lines again.
  void restart();

  const std::string& last_line() const { return last_line_; }

 private:
  const Spool& spool_;
  std::string source_;
  std::string unfinished_;
  std::string last_line_;
  BacklogFilter backlog_;
  bool awaits_first_output_ = false;
  double backlog_until_ = 0;
};

}  // namespace tvtriage
