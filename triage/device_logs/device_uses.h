#pragma once

#include <vector>

#include "triage/device_logs/spans.h"

namespace tvtriage {

// One candidate's use of a device, timed by the tuner's clock.
struct DeviceUse {
  struct Window {
    double start = 0;  // 0 if the step was never reached
    double end = 0;

    bool operator==(const Window&) const = default;
  };

  std::int64_t candidate = 0;
  std::int64_t run = 0;
  std::size_t device = 0;   // a hash of its address; 0 for the tuner's own machine
  std::size_t name = 0;     // a hash of its file's stem; 0 if unknown
  std::size_t content = 0;  // as in Span
  bool has_random_name = false;
  bool loaded = false;  // the load succeeded, so the server must have logged it
  int port = 0;
  Window connection;
  Window load;
  double ended = 0;  // 0 if it has not ended

  bool operator==(const DeviceUse&) const = default;
  double began() const { return connection.start != 0 ? connection.start : load.start; }
  const Window& window_for(const Span& span) const { return span.loads() ? load : connection; }
};

std::size_t name_hash(std::string_view file);

// Whether two devices were ever in use at once. `uses` are in order.
bool overlap(const std::vector<const DeviceUse*>& uses);

// Every candidate of a bundle that got past the build.
class DeviceUses {
 public:
  // Reads the candidates that are new, or were unfinished. Returns the earliest moment at which one
  // that has changed began, or infinity.
  double update(const Bundle& bundle);
  // In order of start time. Valid until the next `update`.
  std::vector<const DeviceUse*> in_order() const;

 private:
  std::map<std::int64_t, DeviceUse> by_candidate_;
  std::map<std::int64_t, std::int64_t> run_of_task_;
  std::set<std::int64_t> unfinished_;
  std::int64_t last_read_ = 0;
};

}  // namespace tvtriage
