#include "triage/diagnosis/wall_time.h"

#include <algorithm>
#include <limits>

namespace tvtriage {

WallTime& WallTime::operator+=(const WallTime& other) {
  search += other.search;
  build += other.build;
  waiting += other.waiting;
  running += other.running;
  return *this;
}

void RunTimeline::add(const CandidateSummary& candidate) {
  constexpr double kLongestStep = 1e8;
  const auto add_span = [&](Use use, double end, double seconds) {
    if (end <= 0 || seconds <= 0 || seconds > kLongestStep) return;
    spans_[use].push_back(
        {end - seconds, static_cast<float>(seconds), static_cast<std::int32_t>(candidate.task)});
  };
  lacks_moments_ = lacks_moments_ || (candidate.build_seconds > 0 && candidate.built == 0);
  add_span(kBuild, candidate.built, candidate.build_seconds);
  add_span(kWaiting, candidate.ended - candidate.device_seconds, candidate.connect_seconds);
  add_span(kRunning, candidate.ended, candidate.device_seconds);
}

std::map<std::int64_t, WallTime> RunTimeline::wall_times(double began) {
  constexpr double kNever = std::numeric_limits<double>::infinity();
  constexpr std::array kShares = {&WallTime::running, &WallTime::build, &WallTime::waiting};
  std::map<std::int64_t, WallTime> by_task;
  if (lacks_moments_) return by_task;
  for (std::vector<Span>& spans : spans_)
    std::sort(spans.begin(), spans.end(), [](Span a, Span b) { return a.begin < b.begin; });

  // Each turn accounts for the time from `now` to the next moment at which its use may change.
  std::array<std::size_t, kUses> next{};
  for (double now = began;;) {
    const Span* active = nullptr;
    const Span* coming = nullptr;
    std::size_t use = 0;
    for (; use < kUses && active == nullptr; ++use) {
      const std::vector<Span>& spans = spans_[use];
      std::size_t& at = next[use];
      while (at < spans.size() && spans[at].begin + spans[at].seconds <= now) ++at;
      if (at == spans.size()) continue;
      if (spans[at].begin <= now) {
        active = &spans[at];
      } else if (coming == nullptr || spans[at].begin < coming->begin) {
        coming = &spans[at];
      }
    }
    if (active == nullptr && coming == nullptr) return by_task;
    const double until = std::min(coming != nullptr ? coming->begin : kNever,
                                  active != nullptr ? active->begin + active->seconds : kNever);
    if (active != nullptr) {
      by_task[active->task].*kShares[use - 1] += until - now;
    } else if (now > 0) {
      by_task[coming->task].search += until - now;
    }
    now = until;
  }
}

}  // namespace tvtriage
