#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "bundle/bundle.h"
#include "triage/comparison/attribution.h"
#include "triage/comparison/samples.h"

namespace tvtriage {

// What each of a candidate's decisions is, by its plain name: "tile_2" may be "C.j.factor".
using DecisionLabels = std::map<std::string, std::string>;

// A tuner's C++ may offer this, if its decisions have no names of their own.
class DecisionLabeller {
 public:
  virtual ~DecisionLabeller() = default;
  // Leaves out what it cannot tell.
  virtual DecisionLabels labels_of(const Bundle& bundle, const Task& task,
                                   const Candidate& candidate) const = 0;
};

DecisionLabels decision_labels(const Bundle& bundle, const Candidate& candidate);
// "C.j.factor[0]" for "tile_2[0]". A feature with no label keeps its name.
std::string label_of(const std::string& feature, const DecisionLabels& labels);
// The label of each of the candidate's decisions, in order.
std::vector<std::string> labels_in_order(const Decisions& decisions, const DecisionLabels& labels);

// Labels the conditions of the rules for one outcome. The same name may mean different decisions in
// two candidates, so a label is given only if a failure and a pass agree on it.
void label_rules(std::vector<Attribution>& rules, const Samples& samples, int outcome,
                 const std::function<DecisionLabels(std::int64_t position)>& labels_at);

}  // namespace tvtriage
