#pragma once

#include <optional>
#include <string>

#include "bundle/records.h"

namespace tvtriage {

// Proves that this user captured a candidate on this machine. A name or id in the bundle could
// be copied into a forged one, so the seal is a keyed hash of all that a replay would run.
class Sealer {
 public:
  // Both return nothing if the key is unavailable.
  static std::optional<Sealer> load_or_create();
  static std::optional<Sealer> load();

  explicit Sealer(std::string key) : key_(std::move(key)) {}

  std::string seal(const Task& task, const Candidate& candidate) const;
  bool is_own(const Task& task, const Candidate& candidate) const {
    return candidate.seal == seal(task, candidate);
  }
  std::string seal(const Task& task) const { return seal(task, Candidate()); }
  bool is_own(const Task& task) const { return task.seal == seal(task); }

 private:
  std::string key_;
};

}  // namespace tvtriage
