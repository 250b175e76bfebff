#pragma once

#include "base/fast_json.h"
#include "triage/comparison/features.h"

// Turns the JSON value of a decision into features.
namespace tvtriage::fast_json {

inline void add_split(std::string_view name, Value list, Features& config) {
  static thread_local std::vector<double> factors;
  factors.clear();
  for_each_in(list, [](Value factor) { factors.push_back(as(factor, -1.0)); });
  add_factors(name, factors, config);
}

inline void add_value(std::string_view name, Value value, Features& config) {
  if (value.is_number()) {
    config.push_back({std::string(name), as(value, 0.0)});
  } else if (exists(value)) {
    config.push_back({std::string(name), 0, json_of(value)});
  }
}

}  // namespace tvtriage::fast_json
