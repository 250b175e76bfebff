#include "triage/comparison/separation.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace tvtriage {
namespace {

constexpr double kChance = 0.01;

double x_log_x(std::int64_t count) {
  const auto compute = [](double x) { return x == 0 ? 0 : x * std::log(x); };
  static const std::vector<double> table = [&] {
    std::vector<double> values(4096);
    for (std::size_t x = 0; x < values.size(); ++x) values[x] = compute(static_cast<double>(x));
    return values;
  }();
  return count < std::ssize(table) ? table[count] : compute(static_cast<double>(count));
}

double log_likelihood(std::int64_t failures, std::int64_t passes) {
  return x_log_x(failures) + x_log_x(passes) - x_log_x(failures + passes);
}

double log_choose(std::int64_t n, std::int64_t k) {
  const auto log_factorial = [](std::int64_t count) {
    return std::lgamma(static_cast<double>(count) + 1);
  };
  return log_factorial(n) - log_factorial(k) - log_factorial(n - k);
}

}  // namespace

double Separation::gain() const {
  if (failures_matching * passes <= passes_matching * failures) return 0;
  return log_likelihood(failures_matching, passes_matching) +
         log_likelihood(failures - failures_matching, passes - passes_matching) -
         log_likelihood(failures, passes);
}

bool Separation::is_sharp() const {
  return passes > 0 && failures > 0 && 5 * failures_matching >= 4 * failures &&
         5 * passes_matching <= passes && 4 * passes_matching <= failures_matching;
}

// Fisher's exact test, one-sided, with Bonferroni's correction.
bool Separation::is_beyond_chance(double tests) const {
  const std::int64_t matching = failures_matching + passes_matching;
  const double all_ways = log_choose(failures + passes, matching);
  double chance = 0;
  for (std::int64_t hits = failures_matching; hits <= std::min(failures, matching); ++hits) {
    chance += std::exp(log_choose(failures, hits) + log_choose(passes, matching - hits) - all_ways);
  }
  return chance * std::max(tests, 1.0) < kChance;
}

}  // namespace tvtriage
