#include "replay/recorded_run.h"

#include "triage/diagnosis/saved_replays.h"

namespace tvtriage {

ReplayCase RecordedRun::replay_case(std::int64_t number) {
  const std::lock_guard lock(mutex_);
  return load_replay_case(bundle_, bundle_.candidate(number));
}

ReplayCase RecordedRun::replay_case(const FixSubject& subject) {
  if (subject.candidate != 0) return replay_case(subject.candidate);
  const std::lock_guard lock(mutex_);
  return load_replay_case(bundle_, {.task = subject.task});
}

void RecordedRun::reconsider(Diagnosis& diagnosis, const ReplayCase& replay_case,
                             const DeviceRecord& survey) {
  const std::lock_guard lock(mutex_);
  diagnoser_.reconsider(diagnosis, replay_case.candidate, survey);
}

ObservedEnd RecordedRun::recorded_end(const ReplayCase& replay_case) {
  const std::lock_guard lock(mutex_);
  const Candidate& candidate = replay_case.candidate;
  return {candidate.outcome == Outcome::kPassed, candidate.step, candidate.worker,
          diagnose_recorded(bundle_, candidate, catalogue_), diagnoser_.diagnose_as_run(candidate)};
}

ObservedEnd RecordedRun::replayed_end(const ReplayCase& replay_case, const Attempt& attempt) {
  if (!attempt.failure) return {.passed = true};
  const std::lock_guard lock(mutex_);
  return {false, attempt.failure->step, attempt.failure->ending,
          diagnose(*attempt.failure, catalogue_),
          diagnoser_.diagnose(attempt, replay_case.candidate)};
}

void RecordedRun::mark_not_run(Attempt& attempt, const ReplayCase& replay_case,
                               const NotRun& obstacle) {
  const std::lock_guard lock(mutex_);
  attempt.verdict = Verdict::kNotRun;
  attempt.reason = obstacle.what();
  attempt.recorded = diagnose_recorded(bundle_, replay_case.candidate, catalogue_);
  attempt.diagnosis.reset();
  if (obstacle.proof().empty()) return;
  RunContext context = context_of(replay_case.task);
  context.source = AdviceSource::kReplay;
  attempt.diagnosis =
      proven(catalogue_, obstacle.proof(), obstacle.facts(), {"replay", obstacle.what()}, context);
}

std::optional<Recurrence> RecordedRun::recurrence(const std::vector<Attempt>& attempts,
                                                  const Candidate& candidate) {
  const std::lock_guard lock(mutex_);
  return recurrence_of(attempts, bundle_, candidate, catalogue_);
}

}  // namespace tvtriage
