#pragma once

#include <map>
#include <set>

#include "bundle/bundle.h"
#include "triage/diagnosis/diagnoser.h"
#include "triage/diagnosis/triage_builder.h"

namespace tvtriage {

// Which candidates keep their files in an export.
struct Selection {
  std::vector<std::int64_t> examples;          // most urgent finding first
  std::set<std::int64_t> neighbours;           // the nearest passes of examples
  std::map<std::int64_t, std::int64_t> alike;  // a failure -> the example of its finding

  bool is_example(std::int64_t number) const {
    return std::find(examples.begin(), examples.end(), number) != examples.end();
  }
  void add_example(std::int64_t number) {
    if (!is_example(number)) examples.push_back(number);
  }
  bool keeps(std::int64_t number) const {
    return is_example(number) || neighbours.contains(number);
  }
};

// `numbers`, and one small example of each finding that has none among them.
Selection select_examples(const Bundle& bundle, const Triage& triage,
                          const std::vector<std::int64_t>& numbers, Diagnoser& diagnoser);

}  // namespace tvtriage
