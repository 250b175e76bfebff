#pragma once

#include <deque>
#include <set>

#include "bundle/bundle.h"

namespace tvtriage {

// Keeps a bundle under --max-size by dropping code: that of the oldest passes first, then that of
// failures. Records and messages stay, and so do each task's first pass and first failure.
class SizeLimit {
 public:
  void note_finished(const Candidate& candidate);
  // Call in a transaction. True if it removed anything.
  bool enforce(Bundle& bundle, Trimming& trimming);
  // Whether nothing more can be dropped, and the bundle is still too large.
  bool is_exceeded() const { return exceeded_; }

 private:
  std::deque<std::int64_t> passes_;
  std::deque<std::int64_t> failures_;
  std::set<std::pair<std::int64_t, Outcome>> tasks_with_example_;
  std::uint64_t next_check_ = 0;
  bool exceeded_ = false;
};

}  // namespace tvtriage
