#pragma once

#include <deque>
#include <set>

#include "bundle/bundle.h"

namespace tvtriage {

// Keeps a bundle under --max-size by dropping the files of the oldest passes, then the oldest
// device logs, then the code of failures. Records and the messages of failures stay, and so do
// each task's first pass and first failure.
class SizeLimit {
 public:
  void note_finished(const Candidate& candidate);
  // Call in a transaction. True if it removed anything.
  bool enforce(Bundle& bundle, Run& run);

 private:
  std::deque<std::int64_t> passes_;
  std::deque<std::int64_t> failures_;
  std::set<std::pair<std::int64_t, Outcome>> tasks_with_example_;
  std::uint64_t next_check_ = 0;
};

}  // namespace tvtriage
