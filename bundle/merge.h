#pragma once

#include <vector>

#include <memory>
#include "bundle/bundle.h"

namespace tvtriage {

struct MergeCounts {
  std::int64_t runs = 0;
  std::int64_t candidates = 0;
  std::int64_t duplicates = 0;  // candidates that an earlier input had too
  bool adds_to_first = false;   // some later input has what the first lacks
};

// Fills an empty bundle. Runs and candidates keep the order in which they first appear, so the
// first input's numbers stay as they are. Of two copies of a record, the later is kept.
class BundleMerger {
 public:
  explicit BundleMerger(Bundle& merged);
  ~BundleMerger();

  void add(const Bundle& input);
  MergeCounts finish();

 private:
  class Records;

  Bundle& merged_;
  std::unique_ptr<Records> records_;
  int inputs_ = 0;
  bool adds_to_first_ = false;
};

}  // namespace tvtriage
