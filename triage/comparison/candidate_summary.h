#pragma once

#include <functional>
#include <vector>

#include "bundle/bundle.h"
#include "triage/comparison/samples.h"
#include "triage/inspection/kernel.h"

namespace tvtriage {

// What triage needs of every candidate. It is far quicker to read than a Candidate.
struct Glance {
  std::int64_t number = 0;
  std::int64_t task = 0;
  Outcome outcome = Outcome::kUnfinished;
  std::optional<Step> step;
  std::int64_t like = 0;
  bool has_load_step = false;
  Ending worker;
  const Json* device = nullptr;  // one address for equal ones, during one `for_each_glance`
  std::vector<Kernel> kernels;
  std::size_t linkage = 0;  // see `measure`
  Features features;        // resources, then decisions
};

// Some candidates of a bundle, as ranges of numbers. None stands for all.
using Peers = std::vector<std::pair<std::int64_t, std::int64_t>>;

void for_each_glance(const Bundle& bundle, const Peers& peers,
                     const std::function<void(const Glance&)>& visit);

Features decision_features(const Json& decisions);

}  // namespace tvtriage
