#pragma once

#include <string>
#include <vector>

#include "bundle/bundle.h"
#include "triage/findings.h"

namespace tvtriage {

struct Counts {
  std::int64_t total = 0;
  std::int64_t failed = 0;
  std::int64_t unfinished = 0;

  std::int64_t passed() const { return total - failed - unfinished; }
};

struct Triage {
  Counts counts;
  std::vector<Finding> findings;
  std::vector<std::string> notes;  // what limits the answer
};

// Nothing unless the candidate failed.
std::optional<Diagnosis> diagnose_recorded(const Bundle& bundle, const Candidate& candidate,
                                           const Catalogue& catalogue);
Triage triage_bundle(const Bundle& bundle, const Catalogue& catalogue);

}  // namespace tvtriage
