#pragma once

#include <atomic>
#include <map>
#include <thread>
#include <vector>

#include "capture/log_sink.h"

namespace tvtriage {

// Passes the command's output on, and keeps it as a device log. For servers that are not Python.
// A `tee` does the passing on, so that the command does not depend on our staying alive.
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
  int start_tee(int stream, const Fd& copy);
  void pump();

  LogSink sink_;
  Fd copies_;
  std::vector<Fd> inlets_;  // of each tee
  std::map<int, int> descriptors_;
  std::atomic<bool> ended_ = false;
  std::thread thread_;
};

}  // namespace tvtriage
