#pragma once

#include <optional>
#include <vector>

#include "triage/comparison/rule_search.h"

// Finds failures that depend on the device or the time, rather than on the config.
namespace tvtriage {

// The rows that passed, and those that failed with one given outcome.
struct ComparedRows {
  ComparedRows(const Samples& samples, int outcome);

  std::vector<Row> rows;
  std::vector<Separation> by_task;
  Separation none;  // the totals, with no matches counted
};

std::optional<Attribution> find_device(const Samples& samples, const ComparedRows& compared);

struct Outage {
  Stretch stretch;
  Attribution attribution;
};

// The few stretches in which nearly everything failed, for longer than chance allows.
std::vector<Outage> find_outages(const Samples& samples, const ComparedRows& compared);

}  // namespace tvtriage
