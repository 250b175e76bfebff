#pragma once

#include <vector>

#include "bundle/bundle.h"

namespace tvtriage {

// The attached logs of the bundles that are being merged. One that is the start of another is
// dropped, and two that differ keep apart even if they have one name.
class AttachedLogs {
 public:
  // Takes them out of `run`, which has its id in the merged bundle. True if any adds lines.
  bool take_from(const Bundle& input, Run& run);
  // The inputs must still be open.
  void store(Bundle& merged) const;

 private:
  struct Log {
    const Bundle* input = nullptr;
    std::int64_t run = 0;
    std::string source;
    Files pieces;
  };

  static std::optional<int> growth(const Log& first, const Log& second);
  bool add(Log log);

  std::vector<Log> logs_;
  std::vector<std::string> sources_;  // as the inputs named them
};

}  // namespace tvtriage
