#include "triage/inspection/linkage.h"

namespace tvtriage {

const Tuner* builder_of(const Task& task, const Artifact& artifact) {
  if (const Tuner* named = tuner_of(task)) return named;
  for (const Tuner& tuner : tuners()) {
    const auto* rules = code_of<LinkageRules>(tuner);
    if (rules != nullptr && rules->recognises(artifact)) return &tuner;
  }
  return nullptr;
}

const LinkageRules* linkage_rules_for(const Task& task, const Artifact& artifact) {
  const Tuner* tuner = builder_of(task, artifact);
  return tuner != nullptr ? code_of<LinkageRules>(*tuner) : nullptr;
}

}  // namespace tvtriage
