#pragma once

#include <vector>

#include "bundle/bundle.h"

namespace tvtriage {

struct MergeCounts {
  std::int64_t runs = 0;
  std::int64_t candidates = 0;
  std::int64_t duplicates = 0;  // candidates that an earlier input had too
  bool adds_to_first = false;   // some later input has what the first lacks
};

// Fills the empty `merged`. Runs and candidates keep the order in which they first appear, so the
// first input's numbers stay as they are. Of two copies of a record, the later is kept.
MergeCounts merge_bundles(const std::vector<Bundle>& inputs, Bundle& merged);

}  // namespace tvtriage
