#pragma once

#include <optional>

#include "triage/comparison/attribution.h"
#include "triage/comparison/samples.h"

namespace tvtriage {

// An inclusive range of `Row::position`.
struct Stretch {
  std::int64_t first = 0;
  std::int64_t last = 0;

  bool holds(const Row& row) const { return row.position >= first && row.position <= last; }
};

bool any_holds(const std::vector<Stretch>& stretches, const Row& row);

// The simplest rule of one or two conditions that separates the task's failures with `outcome` from
// its passes. Nothing if no rule meets `is_sharp` and `is_beyond_chance`.
std::optional<Attribution> find_rule(const Samples& samples, const TaskSamples& task, int outcome,
                                     const std::vector<Stretch>& left_out = {});

// How "`feature` is above `limit`" divides the same candidates.
Attribution test_limit(const Samples& samples, const TaskSamples& task, int outcome,
                       const std::string& feature, double limit);

}  // namespace tvtriage
