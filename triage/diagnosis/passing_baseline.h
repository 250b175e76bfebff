#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "triage/comparison/candidate_summary.h"
#include "triage/inspection/proofs.h"

namespace tvtriage {

// What each device is known to handle, judging by the candidates that passed on it.
class PassingBaseline {
 public:
  explicit PassingBaseline(const Bundle& bundle) : bundle_(bundle) {}

  // True if this pass may affect what `largest` or `artifact` returns.
  bool add(const CandidateSummary& pass);

  // The most that any pass needed on the device of `like`.
  Amount largest(Excess::Resource resource, const Candidate& like);
  // The artifact of a pass on the device of `like`, from the same task if possible.
  const std::optional<Artifact>& artifact(const Candidate& like);

 private:
  struct OfDevice {
    std::map<Excess::Resource, Amount> needs;
    std::map<std::int64_t, std::set<std::int64_t>> loaded;      // by task
    std::map<std::int64_t, std::optional<Artifact>> artifacts;  // by task
  };

  std::optional<Artifact> first_artifact(std::set<std::int64_t>& numbers) const;

  const Bundle& bundle_;
  std::map<std::string, OfDevice> devices_;
};

}  // namespace tvtriage
