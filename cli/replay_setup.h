// What the commands that run a bundle's code share.
#pragma once

#include "cli/commands.h"
#include "replay/replay.h"
#include "triage/diagnosis/task_verdict.h"

namespace tvtriage::cli {

ReplayOptions options_of(const RunningRequest& request);
ReplayOptions options_of(const ReplayRequest& request);

// Also refuses a number that the bundle lacks, before anything runs.
bool is_own_capture(const Bundle& bundle, const std::vector<std::int64_t>& numbers);
// Sets the refusal unless the code is the user's own, or they allow it to run.
void ask_for_trust(const RunningRequest& request, bool is_own, ReplayOptions& options);

// A failure to save is reported once, and stops no replay.
class AttemptKeeper {
 public:
  enum class Place { kInside, kBeside };

  explicit AttemptKeeper(const RunningRequest& request, Place place = Place::kInside)
      : path_(request.bundle), is_off_(request.no_save), place_(place) {}

  void keep(const Candidate& candidate, const Replayed& result);
  void keep(const Run& run, const Replayed& result);
  void warn_if_beside() const;

 private:
  void keep(const Replayed& result, const std::function<void(const Json&)>& save);

  fs::path path_;
  bool is_off_;
  Place place_;
  fs::path beside_;
};

// For `capture --check`. It saves the attempts in the bundle.
std::optional<std::vector<TaskVerdict>> verify_captured(const fs::path& bundle,
                                                        const Catalogue& catalogue);
int replay_fixes(const ReplayRequest& request, const Catalogue& catalogue);

}  // namespace tvtriage::cli
