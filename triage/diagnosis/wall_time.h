#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include <array>
#include "triage/comparison/candidate_summary.h"

namespace tvtriage {

// Seconds of the clock. A moment in which several things went on counts once: as running, or else
// as building, or else as waiting.
struct WallTime {
  double search = 0;  // between candidates
  double build = 0;
  double waiting = 0;  // for a device
  double running = 0;

  double total() const { return search + build + waiting + running; }
  WallTime& operator+=(const WallTime& other);
};

// Collects when the candidates of one run were built and run.
class RunTimeline {
 public:
  void add(const CandidateSummary& candidate);
  // By task. A pause counts as the search of the task that comes next, and the first pause starts
  // at `began`. Empty if the bundle does not say when the builds were.
  std::map<std::int64_t, WallTime> wall_times(double began);

 private:
  enum Use : std::uint8_t { kRunning, kBuild, kWaiting, kUses };
  struct Span {
    double begin = 0;
    float seconds = 0;
    std::int32_t task = 0;
  };

  // Moves `at` on to it. Null if there is none.
  static const Span* first_not_over(const std::vector<Span>& spans, std::size_t& at, double now);

  std::array<std::vector<Span>, kUses> spans_;
  bool lacks_moments_ = false;
};

}  // namespace tvtriage
