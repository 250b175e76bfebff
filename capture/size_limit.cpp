#include "capture/size_limit.h"

namespace tvtriage {
namespace {

// Drops a quarter at a time, since each `remove_unused_files` scans every file.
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

bool drop_oldest_logs(Bundle& bundle, Run& run) {
  std::vector<std::string> pieces = names_under(run.files, file_name::kLogFolder);
  pieces.resize((pieces.size() + 3) / 4);
  for (const std::string& name : pieces) run.files.erase(name);
  run.trimming.log_pieces += std::ssize(pieces);
  bundle.put(run);
  bundle.remove_unused_files();
  return !pieces.empty();
}

}  // namespace

void SizeLimit::note_finished(const Candidate& candidate) {
  if (tasks_with_example_.emplace(candidate.task, candidate.outcome).second) return;
  (candidate.outcome == Outcome::kPassed ? passes_ : failures_).push_back(candidate.number);
}

bool SizeLimit::enforce(Bundle& bundle, Run& run) {
  const std::uint64_t limit = run.trimming.max_size;
  if (limit == 0 || bundle.used_bytes() <= std::max(limit, next_check_)) return false;
  const auto is_tight = [&] { return bundle.used_bytes() > limit - limit / 10; };
  while (!passes_.empty() && is_tight()) drop_oldest(bundle, passes_, run.trimming);
  while (is_tight() && drop_oldest_logs(bundle, run)) {
  }
  while (!failures_.empty() && bundle.used_bytes() > limit)
    drop_oldest(bundle, failures_, run.trimming);
  // If the bundle is still over the limit, wait until it has grown by 5% before trying again.
  const std::uint64_t used = bundle.used_bytes();
  next_check_ = used > limit ? used + used / 20 : 0;
  return true;
}

}  // namespace tvtriage
