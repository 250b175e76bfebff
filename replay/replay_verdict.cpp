#include "replay/replay_verdict.h"

#include "triage/matching/fingerprint.h"

namespace tvtriage {
namespace {

bool stopped_short(const ObservedEnd& recorded, const ObservedEnd& replayed) {
  return recorded.passed || replayed.step < recorded.step;
}

// Whether a cause seen now could have been behind the recorded symptom, rather than being a fault
// of the place where it is replayed.
bool fits_the_record(const ObservedEnd& recorded, const ObservedEnd& replayed, ReplayPlace place) {
  const ProcessEnd& now = replayed.process;
  const ProcessEnd& then = recorded.process;
  const bool both_died =
      now.known() && then.known() && !now.timeout_seconds && !then.timeout_seconds;
  if (both_died && (now.signal != then.signal || now.exit_code != then.exit_code)) return false;
  if (replayed.by_messages->scope != Scope::kSetup) return true;
  return !stopped_short(recorded, replayed) && !place.stands_in_for_device;
}

bool is_same_failure(const ObservedEnd& recorded, const ObservedEnd& replayed, ReplayPlace place) {
  // No code has been loaded during an upload, so a new failure there is the server's.
  if (replayed.step == Step::kUpload && recorded.step != Step::kUpload) return false;
  // It hung the run, which left it unfinished.
  if (!recorded.passed && !recorded.diagnosis && replayed.process.timeout_seconds)
    return recorded.step == replayed.step;
  if (recorded.diagnosis && replayed.diagnosis->known() &&
      replayed.diagnosis->same_as(*recorded.diagnosis))
    return true;
  // A proof may be possible on one side only, but both have messages.
  if (!recorded.by_messages || !reproduces(*replayed.by_messages, *recorded.by_messages))
    return false;
  return replayed.by_messages->cause == recorded.by_messages->cause ||
         fits_the_record(recorded, replayed, place);
}

}  // namespace

Verdict replay_verdict(const ObservedEnd& recorded, const ObservedEnd& replayed,
                       ReplayPlace place) {
  if (replayed.passed) return Verdict::kPassed;
  if (is_same_failure(recorded, replayed, place)) return Verdict::kReproduced;
  const bool is_for_another_machine = replayed.diagnosis->cause->has(Trait::kWrongMachine) &&
                                      replayed.step == Step::kLoad &&
                                      stopped_short(recorded, replayed);
  return place.lacks_device || is_for_another_machine ? Verdict::kNotRun
                                                      : Verdict::kDifferentFailure;
}

bool reproduces(const Diagnosis& seen, const Diagnosis& recorded) {
  if (seen.cause != recorded.cause) return seen.cause->can_explain(*recorded.cause);
  return seen.known() || same_message(seen.variant, recorded.variant);
}

}  // namespace tvtriage
