#include "replay/batch.h"

#include <atomic>
#include <future>

namespace tvtriage {

std::vector<Replayed> replay_all(const std::vector<std::int64_t>& numbers,
                                 const ReplayOptions& options, RecordedRun& run,
                                 const BatchListeners& listeners) {
  std::vector<Replayed> results(numbers.size());
  std::atomic<std::size_t> next = 0;
  std::mutex reporting;
  const auto work = [&] {
    Replayer replayer(options, run, listeners.on_step);
    try {
      for (std::size_t index = next++; index < numbers.size(); index = next++) {
        const ReplayCase replay_case = run.replay_case(numbers[index]);
        results[index] = replayer.replay(replay_case);
        const std::lock_guard lock(reporting);
        listeners.on_candidate(replay_case.candidate, results[index]);
      }
    } catch (...) {
      next = numbers.size();
      throw;
    }
  };
  std::vector<std::future<void>> others;
  while (std::ssize(others) + 1 < std::min<std::int64_t>(options.jobs, std::ssize(numbers)))
    others.push_back(std::async(std::launch::async, work));
  work();
  for (std::future<void>& other : others) other.get();
  return results;
}

}  // namespace tvtriage
