#pragma once

#include <optional>
#include <vector>

#include "triage/comparison/rule_search.h"

// What failures may follow, whatever their config.
namespace tvtriage {

// The passes and the failures of one outcome.
struct Trials {
  Trials(const Samples& samples, int outcome);

  std::vector<Row> rows;
  std::vector<Separation> by_task;
  Separation none;  // of a test that matches nothing
};

std::optional<Attribution> find_device(const Samples& samples, const Trials& trials);

struct Outage {
  Stretch stretch;
  Attribution attribution;
};

// The few stretches in which nearly everything failed, for longer than chance allows.
std::vector<Outage> find_outages(const Samples& samples, const Trials& trials);

}  // namespace tvtriage
