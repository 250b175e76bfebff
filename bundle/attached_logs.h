#pragma once

#include <vector>

#include "bundle/bundle.h"

namespace tvtriage {

// Collects the attached logs of the bundles being merged. A log that is a prefix of another is
// dropped; different logs with the same name get distinct names.
class AttachedLogs {
 public:
  // Moves the attached logs out of `run`, whose id must already be the merged one. True if they add
  // any new lines.
  bool take_from(const Bundle& input, Run& run);
  void store(Bundle& merged) const;

 private:
  struct Log {
    std::int64_t run = 0;
    std::string source;
    Files pieces;
  };

  std::optional<int> compare_as_prefix(const Log& first, const Log& second) const;
  bool add(Log log);

  Bundle pieces_ = Bundle::create_temporary("attached logs");  // so that inputs can be closed
  std::vector<Log> logs_;
  std::vector<std::string> sources_;  // the logs' names in the inputs
};

}  // namespace tvtriage
