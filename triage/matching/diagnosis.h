#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <memory>
#include "triage/matching/catalogue.h"

namespace tvtriage {

// What is known of one failure.
struct Failure {
  std::optional<Step> step;
  std::string error;
  std::string output;  // what the process printed meanwhile
  ProcessEnd ending;
  std::string process = "worker";
  std::string device_log;  // only the lines that surely belong to this failure
  std::string stack;       // the Python stack at a time-out, innermost frame first
  RunContext context;      // its `step` is ignored in favour of the one above
};

struct Evidence {
  std::string where;
  std::string text;
};

// Failures of one kind make one finding.
struct Kind {
  const Signature* cause = nullptr;
  Scope scope = Scope::kCandidate;
  std::uint64_t variant = 0;  // a hash of the cause's `distinct_by` facts
  bool generic = false;       // known only from a wrapper message or an error number
  bool sticky = false;        // the device goes on failing afterwards

  bool known() const { return !cause->is_unknown(); }
  struct Hash {
    std::size_t operator()(const Kind& kind) const {
      return std::hash<const void*>()(kind.cause) ^ kind.variant ^ kind.variant >> 16;
    }
  };
  bool operator==(const Kind& other) const { return same_as(other); }
  bool same_as(const Kind& other) const {
    return cause == other.cause && scope == other.scope && variant == other.variant;
  }
};

// The index of `kind` in `kinds`, to which it is appended if new.
int index_of(const Kind& kind, std::vector<Kind>& kinds);

// A change to the run that should cure a failure.
struct Fix {
  // Any of `target`, `environment` and `settings`, each a JSON merge patch to the task's own.
  Json changes = Json::object();
  std::vector<std::string> lines;     // the same, to paste into the script
  bool needs_new_candidates = false;  // it changes what is proposed, so an old one cannot test it
  bool needs_check = false;      // it changes how code is compiled, so the result must be right too
  std::optional<bool> verified;  // once `replay --fix` has tried it
};

// What `replay --fix` would try a fix on.
struct FixSubject {
  std::int64_t task = 0;       // 0 if there is nothing
  std::int64_t candidate = 0;  // 0 if it must sample some
  bool awaits_survey = false;  // a fix can be worked out once the device has been asked
};

struct Reduction;

struct Diagnosis : Kind {
  const Signature* symptom = nullptr;  // what the cause showed itself as, if anything
  Confidence confidence = Confidence::kCertain;
  bool cut_off = false;  // the part of the error that would say more is missing
  Json facts = Json::object();
  std::vector<Evidence> evidence;    // the deciding line first
  const Pattern* pattern = nullptr;  // that decided, if any did
  std::string situation;             // chooses among the cause's advice
  RunContext context;                // as the advice was written for
  std::string advice;
  std::optional<Fix> fix;
  FixSubject fix_subject;
  std::shared_ptr<const Reduction> reduction;  // if `reduce` has saved one
  bool lacks_message = false;                  // all that is known is that it failed
  std::int64_t example = 0;  // the candidate whose files were read, if it is another
};

// Diagnoses a failure from its messages alone.
Diagnosis diagnose(const Failure& failure, const Catalogue& catalogue);

// Ids of the faults that tvtriage can establish without an error message. A signature lists those
// that show its cause under `proofs`, and may have advice for each. A tuner's C++ may add its own.
namespace proof {
constexpr std::string_view kSharedMemory = "shared-memory-over-limit";
constexpr std::string_view kNoOptIn = "shared-memory-without-opt-in";
constexpr std::string_view kThreads = "threads-over-limit";
constexpr std::string_view kGrid = "grid-over-limit";
constexpr std::string_view kMachine = "other-machine";
constexpr std::string_view kObjectFormat = "other-object-format";
constexpr std::string_view kOverstatedTarget = "overstated-target";
constexpr std::string_view kNoDevice = "no-device";
constexpr std::string_view kNoServer = "no-server";
constexpr std::string_view kUnreachable = "unreachable-server";
constexpr std::string_view kMissingPackage = "missing-package";
constexpr std::string_view kMissingTool = "missing-tool";
constexpr std::string_view kFailedCommand = "failed-command";
constexpr std::string_view kLostRecords = "lost-records";
constexpr std::string_view kNoProgress = "no-progress";
constexpr std::string_view kSessionLimit = "session-limit";
}  // namespace proof

// The diagnosis for a `proof` id. Its Kind equals that of an error message with the same facts, so
// that both go into one finding.
Diagnosis proven(const Catalogue& catalogue, std::string_view proof, Json facts, Evidence evidence,
                 const RunContext& context = {});

// Sets the advice from the diagnosis's pattern, situation and facts. What `context` leaves empty
// stays as it was.
void advise(Diagnosis& diagnosis, RunContext context);
inline void advise(Diagnosis& diagnosis) { advise(diagnosis, diagnosis.context); }

}  // namespace tvtriage
