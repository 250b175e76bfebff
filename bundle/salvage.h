#pragma once

#include "bundle/bundle.h"

namespace tvtriage {

// Starts the gap, in a salvaged bundle's first run, that names what is lost.
constexpr std::string_view kLostToDamage = "Lost to damage: ";

// Every record that could be read.
struct Records {
  std::vector<Run> runs;
  std::vector<Task> tasks;
  std::vector<Candidate> candidates;
};

// Stores the records without the files that `intact` lacks, puts empty ones in place of those that
// are missing, and names all that. `lost` is what the caller knows of already.
void store_salvaged(Records records, const std::set<std::string>& intact_hashes,
                    std::vector<std::string> lost, Bundle& bundle);

// A temporary bundle of what can still be read from `damaged`. Throws Error if that is nothing.
Bundle salvage(const Bundle& damaged);

}  // namespace tvtriage
