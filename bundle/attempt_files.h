#pragma once

#include <optional>

#include "bundle/bundle.h"

// Where replays are kept: in the bundle, or in BUNDLE.attempts.jsonl if that cannot be changed.
namespace tvtriage {

fs::path attempts_beside(const fs::path& bundle);

// Adds the replays in BUNDLE.attempts.jsonl to `bundle`, in memory only. Skips those left by an
// earlier bundle with the same file name.
void add_attempts_from_beside(Bundle& bundle, const fs::path& path);

class AttemptWriter {
 public:
  AttemptWriter(fs::path bundle, bool may_change);

  // `attempts` is a list. Throws Error.
  void save(const Candidate& candidate, const Json& attempts);
  const fs::path& destination() const { return destination_; }

 private:
  fs::path destination_;
  std::optional<Bundle> writable_;
};

}  // namespace tvtriage
