#pragma once

#include <string>
#include <vector>

#include "bundle/bundle.h"
#include "triage/findings.h"

namespace tvtriage {

struct Triage {
  Counts counts;
  std::vector<Finding> findings;
  std::vector<std::string> notes;  // what limits the answer
};

Failure failure_of(const Bundle& bundle, const Candidate& candidate);
Triage triage_bundle(const Bundle& bundle, const Catalogue& catalogue);

}  // namespace tvtriage
