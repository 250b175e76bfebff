#include "replay/replay_verdict.h"

#include "triage/diagnosis/saved_replays.h"
#include "triage/matching/fingerprint.h"

namespace tvtriage {
namespace {

bool is_loopback(std::string_view address) {
  return address.starts_with("127.") || address.starts_with("localhost") ||
         address.starts_with("0.0.0.0");
}

bool stopped_short(const Failure& failure, const Candidate& candidate) {
  return candidate.outcome == Outcome::kPassed || failure.step < candidate.step;
}

// Whether a cause seen now could have been behind the recorded symptom, rather than being a fault
// of the place where it is replayed.
bool fits_the_record(const Attempt& attempt, const Candidate& candidate, bool replayed_here) {
  const ProcessEnd& now = attempt.failure->ending;
  const ProcessEnd& then = candidate.worker;
  const bool both_died =
      now.known() && then.known() && !now.timeout_seconds && !then.timeout_seconds;
  if (both_died && (now.signal != then.signal || now.exit_code != then.exit_code)) return false;
  if (attempt.diagnosis->scope != Scope::kSetup) return true;
  const std::string address = candidate.device.address();
  const bool measured_elsewhere = !address.empty() && !is_loopback(address);
  return !stopped_short(*attempt.failure, candidate) && !(replayed_here && measured_elsewhere);
}

Verdict verdict_on(const Attempt& attempt, const Candidate& candidate, bool replayed_here) {
  if (!attempt.diagnosis) return Verdict::kPassed;
  if (!attempt.recorded || !reproduces(*attempt.diagnosis, *attempt.recorded)) {
    return Verdict::kDifferentFailure;
  }
  if (attempt.failed_before(candidate)) return Verdict::kDifferentFailure;
  const bool same_cause = attempt.diagnosis->cause == attempt.recorded->cause;
  return same_cause || fits_the_record(attempt, candidate, replayed_here)
             ? Verdict::kReproduced
             : Verdict::kDifferentFailure;
}

// Why a failure that is not the recorded one says nothing of the candidate; empty if it does.
std::string unfit_place(const Attempt& attempt, const Candidate& candidate, bool device_missing) {
  if (device_missing) {
    return fmt::format("there is no {} device on {}; pass --rpc for a server that has one",
                       text_member(candidate.device.json(), "type", "suitable"), attempt.where);
  }
  if (attempt.diagnosis->cause->has(Trait::kWrongMachine) && attempt.failure->step == Step::kLoad &&
      stopped_short(*attempt.failure, candidate)) {
    return fmt::format(
        "it was built for {} and does not load on {}; pass --rpc for a server like the run's, or "
        "--rebuild with --target",
        text_member(attempt.diagnosis->facts, "machine", "another machine"), attempt.where);
  }
  return "";
}

}  // namespace

bool reproduces(const Diagnosis& seen, const Diagnosis& recorded) {
  if (seen.cause != recorded.cause) return seen.cause->can_explain(*recorded.cause);
  return seen.known() || same_message(seen.variant, recorded.variant);
}

ReplayCase VerdictMaker::replay_case(std::int64_t number) {
  const std::lock_guard lock(mutex_);
  return load_replay_case(bundle_, number);
}

void VerdictMaker::give_verdict(Attempt& attempt, const Candidate& candidate, Place place) {
  const std::lock_guard lock(mutex_);
  // The verdict rests on messages, which both sides have. A cause proven of both only adds to it.
  attempt.recorded = diagnose_recorded(bundle_, candidate, catalogue_);
  if (attempt.failure) attempt.diagnosis = diagnose(*attempt.failure, catalogue_);
  attempt.verdict = verdict_on(attempt, candidate, place.is_here);
  attempt.recorded = diagnoser_.diagnose_as_run(candidate);
  if (!attempt.failure) return;
  attempt.diagnosis = diagnoser_.diagnose(attempt, candidate);
  if (attempt.recorded && attempt.diagnosis->known() && !attempt.failed_before(candidate) &&
      attempt.diagnosis->same_as(*attempt.recorded))
    attempt.verdict = Verdict::kReproduced;
  if (attempt.verdict == Verdict::kReproduced) return;
  const std::string why = unfit_place(attempt, candidate, place.lacks_device);
  if (!why.empty()) throw NotRun("{}", why);
}

void VerdictMaker::excuse(Attempt& attempt, const Candidate& candidate, const NotRun& obstacle) {
  const std::lock_guard lock(mutex_);
  attempt.verdict = Verdict::kNotRun;
  attempt.reason = obstacle.what();
  attempt.recorded = diagnose_recorded(bundle_, candidate, catalogue_);
  attempt.diagnosis.reset();
  if (obstacle.cause().empty()) return;
  attempt.diagnosis =
      proven(catalogue_, obstacle.cause(), obstacle.facts(), {"replay", obstacle.what()});
}

std::optional<Recurrence> VerdictMaker::recurrence(const std::vector<Attempt>& attempts,
                                                   const Candidate& candidate) {
  const std::lock_guard lock(mutex_);
  return recurrence_of(attempts, bundle_, candidate, catalogue_);
}

}  // namespace tvtriage
