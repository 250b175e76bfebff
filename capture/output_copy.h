#pragma once

#include <atomic>
#include <map>
#include <thread>
#include <vector>

#include "capture/log_sink.h"

namespace tvtriage {

// Passes the command's output on, and keeps it as a device log. For servers that are not Python.
class OutputCopy {
 public:
  explicit OutputCopy(const Spool& spool);
  OutputCopy(const OutputCopy&) = delete;
  OutputCopy& operator=(const OutputCopy&) = delete;
  // Takes what is waiting first.
  ~OutputCopy();

  // For the command: its descriptor, and ours.
  const std::map<int, int>& descriptors() const { return descriptors_; }

 private:
  void pump();

  LogSink sink_;
  std::vector<std::pair<Fd, Fd>> pipes_;  // for standard output, then error if it goes elsewhere
  std::map<int, int> descriptors_;
  std::atomic<bool> ended_ = false;
  std::thread thread_;
};

}  // namespace tvtriage
