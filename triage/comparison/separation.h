#pragma once

#include <cstdint>

namespace tvtriage {

// How a test divides failing from passing candidates.
struct Separation {
  std::int64_t failures_matching = 0;
  std::int64_t failures = 0;
  std::int64_t passes_matching = 0;
  std::int64_t passes = 0;

  std::int64_t errors() const { return failures - failures_matching + passes_matching; }

  // The gain in log-likelihood over having no test; 0 unless failures match more often than passes.
  double gain() const;
  // At least 80% of failures match, at most 20% of passes do, and at least 80% of matches fail.
  bool is_sharp() const;
  // Whether the best of this many tests would do as well by luck less than once in a hundred times.
  bool is_beyond_chance(double tests) const;
};

}  // namespace tvtriage
