#pragma once

#include <string>
#include <vector>

#include "triage/comparison/separation.h"

namespace tvtriage {

struct Condition {
  enum class Test { kAbove, kBelow, kIs, kIsNot };

  std::string feature;
  Test test = Test::kAbove;
  double number = 0;
  std::string text;   // if not empty, the value to compare with instead of `number`
  std::string label;  // what the feature is, if that is known

  const std::string& shown_name() const { return label.empty() ? feature : label; }
};

// What sets the failures of one finding apart from the candidates that passed.
struct Attribution {
  enum class Basis { kConfig, kDevice, kMoment };

  Basis basis = Basis::kConfig;
  Separation counts;
  // kConfig
  std::string task;
  std::vector<Condition> conditions;
  bool either = false;  // one condition is enough
  // kDevice
  std::string device;
  // kMoment
  std::string unit;
  std::int64_t first = 0;
  std::int64_t last = 0;  // 0 if the failures go on to the end
};

}  // namespace tvtriage
