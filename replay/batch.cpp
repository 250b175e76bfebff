#include "replay/batch.h"

#include <future>

namespace tvtriage {

std::vector<Replayed> replay_all(const std::vector<std::int64_t>& numbers,
                                 const ReplayOptions& options, Judge& judge,
                                 const BatchListeners& listeners) {
  std::optional<rpc::Servers> servers;
  if (options.server) servers.emplace(*options.server);
  std::vector<Replayed> results(numbers.size());
  std::atomic<std::size_t> next = 0;
  std::mutex reporting;
  const auto work = [&] {
    Replayer replayer(options, judge, servers ? &*servers : nullptr, listeners.on_step);
    try {
      for (std::size_t index = next++; index < numbers.size(); index = next++) {
        const Subject subject = judge.subject(numbers[index]);
        results[index] = replayer.replay(subject);
        const std::lock_guard lock(reporting);
        listeners.on_candidate(subject.candidate, results[index]);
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
