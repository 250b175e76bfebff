#pragma once

#include <atomic>
#include <map>
#include <thread>
#include <vector>

#include "capture/log_sink.h"

namespace tvtriage {

// Forwards the command's output and records it as a device log, for servers that are not Python. A
// `tee` process forwards it, so that the command keeps working if this process dies.
class OutputCopy {
 public:
  explicit OutputCopy(const Spool& spool);
  OutputCopy(const OutputCopy&) = delete;
  OutputCopy& operator=(const OutputCopy&) = delete;
  // Records any pending output first.
  ~OutputCopy();

  // The value for `Command::descriptors`.
  const std::map<int, int>& descriptors() const { return descriptors_; }

 private:
  int start_tee(int stream, const Fd& copy);
  void pump();

  LogSink sink_;
  Fd copies_;
  std::vector<Fd> inlets_;  // the write end of each tee's input
  std::map<int, int> descriptors_;
  std::atomic<bool> ended_ = false;
  std::thread thread_;
};

}  // namespace tvtriage
