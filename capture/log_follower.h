#pragma once

#include <atomic>
#include <functional>
#include <string>
#include <thread>

#include "capture/log_sink.h"

namespace tvtriage {

struct RemoteLog {
  std::string name;
  std::string command;  // for /bin/sh

  // Parses NAME=COMMAND. Throws Error.
  static RemoteLog parse(std::string_view text);
};

// Runs a log's command, restarting it whenever it ends, until this object is destroyed.
class LogFollower {
 public:
  using Notify = std::function<void(std::string_view)>;

  LogFollower(const Spool& spool, RemoteLog log, Notify notify);
  LogFollower(const LogFollower&) = delete;
  LogFollower& operator=(const LogFollower&) = delete;
  // Waits briefly for the device's final lines.
  ~LogFollower();

  // Starts the destructor's wait early, so that several followers can wait at the same time.
  void wind_down();

 private:
  bool is_over(double last_output) const;
  void follow_once();
  void follow();

  RemoteLog log_;
  Notify notify_;
  LogSink sink_;
  bool has_warned_ = false;
  std::atomic<double> run_ended_ = 0;
  std::thread thread_;
};

}  // namespace tvtriage
