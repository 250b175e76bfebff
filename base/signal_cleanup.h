#pragma once

#include <string>

namespace tvtriage {

// While this object lives, a signal that ends the program first removes the folder. That holds for
// SIGINT, SIGTERM, SIGHUP and SIGPIPE.
class RemovedOnSignal {
 public:
  enum class When { kAlways, kIfEmpty };

  explicit RemovedOnSignal(const std::string& folder, When when = When::kAlways);
  RemovedOnSignal(const RemovedOnSignal&) = delete;
  RemovedOnSignal& operator=(const RemovedOnSignal&) = delete;
  ~RemovedOnSignal();

 private:
  std::string folder_;
  When when_;
};

}  // namespace tvtriage
