#pragma once

#include <optional>

#include "bundle/bundle.h"

// Where replays are kept: in the bundle, or in BUNDLE.attempts.jsonl if that cannot be changed.
namespace tvtriage {

fs::path attempts_beside(const fs::path& bundle);

// Adds the replays in BUNDLE.attempts.jsonl to `bundle`, in memory only. Skips those left by an
// earlier bundle with the same file name.
void add_attempts_from_beside(Bundle& bundle, const fs::path& path);

// Saves a list of attempts, and returns the file that has them. Throws Error.
fs::path save_attempts(const fs::path& bundle, const Candidate& candidate, const Json& attempts);
// The same, leaving the bundle itself as it is.
fs::path save_attempts_beside(const fs::path& bundle, const Candidate& candidate,
                              const Json& attempts);
// The same for attempts that belong to no candidate, which can only be saved inside the bundle.
void save_attempts(const fs::path& bundle, const Run& run, const Json& attempts);

}  // namespace tvtriage
