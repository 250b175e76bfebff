#pragma once

#include "bundle/bundle.h"

namespace tvtriage {

// Prefix of the entry in the first run's `gaps` that lists what a salvaged bundle has lost.
constexpr std::string_view kLostToDamage = "Lost to damage: ";

// Every record that could be read.
struct Records {
  std::vector<Run> runs;
  std::vector<Task> tasks;
  std::vector<Candidate> candidates;
};

// Stores the records, minus files that are not in `intact_hashes`, with empty placeholders for
// missing records. Lists those losses in a gap, after the ones already in `lost`.
void store_salvaged(Records records, const std::set<std::string>& intact_hashes,
                    std::vector<std::string> lost, Bundle& bundle);

// A temporary bundle of what can still be read from `damaged`. Throws Error if that is nothing.
Bundle salvage(const Bundle& damaged);

}  // namespace tvtriage
