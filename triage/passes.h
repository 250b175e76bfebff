#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "bundle/bundle.h"
#include "triage/inspection/proofs.h"

namespace tvtriage {

// From its stored source and launches.
std::vector<Kernel> kernels_of(const Bundle& bundle, const Candidate& candidate);
// Nothing if it has none, or one that cannot be read.
std::optional<Artifact> built_artifact_of(const Bundle& bundle, const Candidate& candidate);

// Calls its argument with each of some candidates.
using Peers = std::function<void(const std::function<void(const Candidate&)>&)>;

// What the candidates that passed prove of each device. Each part is read when first asked for.
class Passes {
 public:
  Passes(const Bundle& bundle, Peers peers) : bundle_(bundle), peers_(std::move(peers)) {}

  // The most that any pass needed on the device of `like`.
  Amount largest(Excess::Resource resource, const Candidate& like);
  // Of a pass on that device, from the same task if there is one.
  const std::optional<Artifact>& artifact(const Candidate& like);

 private:
  using Needs = std::map<std::pair<std::string, Excess::Resource>, Amount>;
  using Examples = std::map<std::string, std::map<std::int64_t, Candidate>>;  // by device and task

  const Bundle& bundle_;
  Peers peers_;
  std::optional<Needs> needs_;
  std::optional<Examples> examples_;
  std::map<std::int64_t, std::optional<Artifact>> artifacts_;
};

}  // namespace tvtriage
