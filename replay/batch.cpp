#include "replay/batch.h"

#include <atomic>
#include <future>

namespace tvtriage {

void share_out(std::size_t count, int jobs, const std::function<void(const NextIndex&)>& work) {
  std::atomic<std::size_t> taken = 0;
  const NextIndex next = [&] {
    const std::size_t index = taken++;
    return index < count ? std::optional(index) : std::nullopt;
  };
  const auto job = [&] {
    try {
      work(next);
    } catch (...) {
      taken = count;
      throw;
    }
  };
  std::vector<std::future<void>> others;
  while (others.size() + 1 < std::min<std::size_t>(jobs, count))
    others.push_back(std::async(std::launch::async, job));
  job();
  for (std::future<void>& other : others) other.get();
}

std::vector<Replayed> replay_all(const std::vector<std::int64_t>& numbers,
                                 const ReplayOptions& options, RecordedRun& run,
                                 const BatchListeners& listeners) {
  std::vector<Replayed> results(numbers.size());
  std::mutex reporting;
  share_out(numbers.size(), options.jobs, [&](const NextIndex& next) {
    Replayer replayer(options, run, listeners.on_step);
    while (const std::optional<std::size_t> index = next()) {
      const ReplayCase replay_case = run.replay_case(numbers[*index]);
      results[*index] = replayer.replay(replay_case);
      const std::lock_guard lock(reporting);
      listeners.on_candidate(replay_case.candidate, results[*index]);
    }
  });
  return results;
}

}  // namespace tvtriage
