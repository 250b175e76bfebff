#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/json.h"

namespace tvtriage {

// The devices that a tracker has under one key.
struct DevicePool {
  int servers = 0;
  int free = 0;
  int waiting = 0;  // clients
};
using DevicePools = std::map<std::string, DevicePool>;

// "board (2 servers, 1 free), phone (1 server, 0 free, 3 waiting)".
std::string describe(const DevicePools& pools);
// The first few keys that have a server: "pi, phone".
std::string served_keys(const DevicePools& pools);

// A stretch in which a run made no progress, as capture saw it.
struct Stall {
  enum class Kind : std::uint8_t {
    kTracker,    // it waited for a device
    kPastLimit,  // a step went on past its own time limit
    kSilence,
  };
  struct Waiter {
    std::int64_t candidate = 0;
    std::string step;
  };

  Kind kind = Kind::kSilence;
  double since = 0;
  double seconds = 0;  // how long it had lasted when it was noticed
  std::optional<double> ended;
  std::vector<Waiter> waiters;
  int process = 0;         // the id of the first process that waited; 0 if unknown
  std::string stack_file;  // among the run's files; empty if no stack could be taken

  // The rest is for kTracker.
  std::string tracker;  // HOST:PORT
  std::string key;
  bool was_served = false;    // the key had given this run a device before
  DevicePools pools;          // the tracker's answer
  std::string tracker_error;  // why it gave none
};

void to_json(Json& json, const Stall& stall);
// Tolerates absent keys.
void from_json(const Json& json, Stall& stall);

}  // namespace tvtriage
