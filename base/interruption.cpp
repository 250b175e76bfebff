#include "base/interruption.h"

#include <array>
#include <atomic>
#include <csignal>
#include <future>

#include "base/file.h"

namespace tvtriage {
namespace {

std::atomic<int> interrupting_signal = 0;

}  // namespace

void run_with_last_words(const std::function<void()>& work,
                         const std::function<void()>& last_words) {
  constexpr std::array kSignals = {SIGINT, SIGTERM};
  const TempDir first;  // It installs the handlers that clean up, which ours must come before.
  std::array<struct sigaction, kSignals.size()> earlier{};
  struct sigaction noting {};
  noting.sa_handler = [](int signal) { interrupting_signal = signal; };
  noting.sa_flags = SA_RESTART;
  for (std::size_t index = 0; index < kSignals.size(); ++index) {
    ::sigaction(kSignals[index], nullptr, &earlier[index]);
    if (earlier[index].sa_handler != SIG_IGN) ::sigaction(kSignals[index], &noting, nullptr);
  }
  std::future<void> working = std::async(std::launch::async, work);
  while (interrupting_signal == 0 &&
         working.wait_for(std::chrono::milliseconds(20)) == std::future_status::timeout) {
  }
  for (std::size_t index = 0; index < kSignals.size(); ++index)
    ::sigaction(kSignals[index], &earlier[index], nullptr);
  if (interrupting_signal != 0) {
    try {
      last_words();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the signal matters more
    }
    ::raise(interrupting_signal);
  }
  working.get();
}

}  // namespace tvtriage
