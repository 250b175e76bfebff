#include "capture/size_limit.h"

namespace tvtriage {
namespace {

// A quarter at a time, since each round reads the whole list of files.
void drop_oldest(Bundle& bundle, std::deque<std::int64_t>& numbers, Trimming& trimming) {
  for (std::size_t left = (numbers.size() + 3) / 4; left > 0; --left, numbers.pop_front()) {
    Candidate candidate = bundle.candidate(numbers.front());
    const bool passed = candidate.outcome == Outcome::kPassed;
    const auto goes = [&](const auto& file) { return passed || !is_message_file(file.first); };
    if (std::erase_if(candidate.files, goes) == 0) continue;
    bundle.put(candidate);
    ++(passed ? trimming.passes : trimming.failures);
  }
  bundle.remove_unused_files();
}

}  // namespace

void SizeLimit::note_finished(const Candidate& candidate) {
  if (tasks_with_example_.emplace(candidate.task, candidate.outcome).second) return;
  (candidate.outcome == Outcome::kPassed ? passes_ : failures_).push_back(candidate.number);
}

bool SizeLimit::enforce(Bundle& bundle, Trimming& trimming) {
  const std::uint64_t limit = trimming.max_size;
  if (limit == 0 || bundle.used_bytes() <= std::max(limit, next_check_)) return false;
  while (!passes_.empty() && bundle.used_bytes() > limit - limit / 10)
    drop_oldest(bundle, passes_, trimming);
  while (!failures_.empty() && bundle.used_bytes() > limit)
    drop_oldest(bundle, failures_, trimming);
  exceeded_ = bundle.used_bytes() > limit;
  next_check_ = exceeded_ ? bundle.used_bytes() + bundle.used_bytes() / 20 : 0;
  return true;
}

}  // namespace tvtriage
