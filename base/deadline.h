#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>

namespace tvtriage {

// A time limit, counted from construction.
class Deadline {
 public:
  explicit Deadline(double seconds) : limit_(seconds) {}

  double limit() const { return limit_; }
  double elapsed() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }
  bool passed() const { return elapsed() >= limit_; }
  // A timeout for poll(). Capped at an hour, so the caller must loop until `passed`.
  int milliseconds_left() const {
    return static_cast<int>(std::ceil(std::clamp(limit_ - elapsed(), 0.0, 3600.0) * 1000));
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
  double limit_;
};

}  // namespace tvtriage
