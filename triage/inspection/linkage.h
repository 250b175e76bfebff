#pragma once

#include <string>
#include <vector>

#include "triage/inspection/artifact.h"
#include "triage/matching/diagnosis.h"

namespace tvtriage {

// Checks whether a tuner's runtime could load an artifact and call into it. Optional for a tuner.
class LinkageRules {
 public:
  virtual ~LinkageRules() = default;

  // Whether its symbols show that this tuner built it.
  virtual bool recognises(const Artifact& artifact) const = 0;
  // True only if it is a whole module, and exports no function that the runtime would look for.
  virtual bool lacks_entry(const Artifact& artifact) const = 0;
  virtual Diagnosis missing_entry(const Artifact& artifact, const Catalogue& catalogue) const = 0;
  // The undefined symbols that neither the runtime nor the C and C++ libraries define. Empty if the
  // artifact links another library or has an unread member, since those may define anything.
  virtual std::vector<std::string> unprovided_symbols(const Artifact& artifact) const = 0;
  virtual Diagnosis unprovided_symbol(const std::string& symbol,
                                      const Catalogue& catalogue) const = 0;
};

// The task's tuner or, if that is not a known one, the tuner that recognises the artifact. May be
// null.
const Tuner* builder_of(const Task& task, const Artifact& artifact);
// That tuner's rules, or null.
const LinkageRules* linkage_rules_for(const Task& task, const Artifact& artifact);

}  // namespace tvtriage
