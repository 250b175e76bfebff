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
  lacks_moments_ = lacks_moments_ || candidate.thinning != Thinning::kWhole ||
                   (candidate.build_seconds > 0 && candidate.built == 0);
  add_span(kBuild, candidate.built, candidate.build_seconds);
  add_span(kWaiting, candidate.ended - candidate.device_seconds, candidate.connect_seconds);
  add_span(kRunning, candidate.ended, candidate.device_seconds);
}

const RunTimeline::Span* RunTimeline::first_not_over(const std::vector<Span>& spans,
                                                     std::size_t& at, double now) {
  while (at < spans.size() && spans[at].begin + spans[at].seconds <= now) ++at;
  return at == spans.size() ? nullptr : &spans[at];
}

std::map<std::int64_t, WallTime> RunTimeline::wall_times(double began) {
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
      const Span* span = first_not_over(spans_[use], next[use], now);
      if (span == nullptr) continue;
      if (span->begin <= now) {
        active = span;
      } else if (coming == nullptr || span->begin < coming->begin) {
        coming = span;
      }
    }
    if (active == nullptr && coming == nullptr) return by_task;
    double until = active != nullptr ? active->begin + active->seconds : coming->begin;
    if (coming != nullptr) until = std::min(until, coming->begin);
    if (active != nullptr) {
      by_task[active->task].*kShares[use - 1] += until - now;
    } else if (now > 0) {
      by_task[coming->task].search += until - now;
    }
    now = until;
  }
}

}  // namespace tvtriage
