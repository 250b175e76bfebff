#include "triage/diagnosis/diagnoser.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "triage/diagnosis/findings.h"
#include "triage/diagnosis/guard_notes.h"
#include "triage/diagnosis/saved_replays.h"
#include "triage/inspection/kernel_resources.h"

namespace tvtriage {
namespace {

Diagnosis diagnose_messages(const Bundle& bundle, const Task& task, const Candidate& candidate,
                            const Catalogue& catalogue) {
  return diagnose(failure_of(bundle, task, candidate.step, candidate.worker, candidate.files),
                  catalogue);
}

}  // namespace

std::optional<Diagnosis> diagnose_recorded(const Bundle& bundle, const Candidate& candidate,
                                           const Catalogue& catalogue) {
  if (candidate.outcome != Outcome::kFailed) return std::nullopt;
  return diagnose_messages(bundle, bundle.task(candidate.task), candidate, catalogue);
}

Diagnoser::Diagnoser(const Bundle& bundle, const Catalogue& catalogue,
                     const std::optional<Device>& given, std::int64_t number_offset)
    : bundle_(bundle),
      catalogue_(catalogue),
      number_offset_(number_offset),
      setup_(bundle, given),
      survey_(bundle, catalogue, setup_),
      artifact_rules_(bundle, catalogue, setup_, survey_) {}

void Diagnoser::apply_rules(Stage first, Stage last, const Candidate& candidate, Result& result) {
  using Rule = void (Diagnoser::*)(const Candidate&, Result&);
  constexpr std::array<std::pair<Stage, Rule>, 12> kRules = {{
      {Stage::kAsRun, &Diagnoser::read_messages},
      {Stage::kAsRun, &Diagnoser::refine_from_artifact},
      {Stage::kAsRun, &Diagnoser::find_expired_session},
      {Stage::kAsRun, &Diagnoser::find_place_in_compiler},
      {Stage::kWithReplays, &Diagnoser::refine_from_replays},
      {Stage::kWithReplays, &Diagnoser::work_out_fix},
      {Stage::kWithReplays, &Diagnoser::use_reduction},
      {Stage::kWithReplays, &Diagnoser::suggest_reducing},
      {Stage::kWithReplays, &Diagnoser::weigh_rejection},
      {Stage::kWholeRun, &Diagnoser::check_scope},
      {Stage::kWholeRun, &Diagnoser::find_silent_device},
      {Stage::kWholeRun, &Diagnoser::name_victims},
  }};
  for (const auto& [stage, rule] : kRules) {
    if (stage >= first && stage <= last) (this->*rule)(candidate, result);
  }
}

void Diagnoser::read_messages(const Candidate& candidate, Result& result) {
  if (candidate.outcome == Outcome::kFailed)
    result = diagnose_messages(bundle_, task(candidate.task), candidate, catalogue_);
}

void Diagnoser::refine_from_artifact(const Candidate& candidate, Result& result) {
  if (result) result = artifact_rules_.refine(std::move(*result), candidate);
}

// Only TVM's Python server says why it ends a session that has run out of time.
void Diagnoser::find_expired_session(const Candidate& candidate, Result& result) {
  if (!result || !result->cause->has(Trait::kLostSession)) return;
  double seconds = 0;
  for (const auto& [step, taken] : candidate.step_seconds)
    seconds += step == "build" || step == "connect" ? 0 : taken;
  const Task& its_task = task(candidate.task);
  if (!RunSurvey::used_up_session(its_task, seconds)) return;
  const double limit = its_task.settings.run_limit();
  Diagnosis expired = proven(
      catalogue_, proof::kSessionLimit, {{"seconds", limit}},
      {"times",
       fmt::format("the session ended after {:.1f} s, and its limit is {:g} s", seconds, limit)},
      context_of(its_task, candidate.step));
  expired.confidence = Confidence::kLikely;
  result = in_place_of(*result, std::move(expired));
}

void Diagnoser::refine_from_replays(const Candidate& candidate, Result& result) {
  if (result && result->known() && !result->cause->symptom) return;
  for (const std::vector<Attempt>& attempts : saved_replays(bundle_, candidate)) {
    for (const Attempt& attempt : attempts) {
      if (Result shown = attempt.failure ? shown_by(attempt, candidate, result) : std::nullopt) {
        result = std::move(shown);
        return;
      }
    }
  }
}

// What the guard keeps out does the run no harm, unless that is everything.
void Diagnoser::weigh_rejection(const Candidate& candidate, Result& result) {
  const std::optional<GuardCounts> counts =
      result ? guard_counts(task(candidate.task)) : std::nullopt;
  if (!counts || !bundle_.read(candidate.files, file_name::kError).starts_with(kGuardRejection))
    return;
  result->scope = counts->rejected_all() ? Scope::kCandidate : Scope::kExpected;
  if (counts->rejected_all()) return;
  if (!result->reduction) result->fix.reset();
  result->advice =
      catalogue_.general_advice("guarded", result->context, {{"advice", result->advice}});
}

void Diagnoser::check_scope(const Candidate& candidate, Result& result) {
  if (result && result->scope == Scope::kSetup && !outage_of(candidate.task, candidate.batch))
    whole_run().history.check_scope(*result);
}

void Diagnoser::find_silent_device(const Candidate& candidate, Result& result) {
  const bool ran_locally = !candidate.device.host().empty();
  if (!result || !result->cause->has(Trait::kNoAnswer) || ran_locally ||
      outage_of(candidate.task, candidate.batch) != OutageKind::kSilentDevice)
    return;
  result->scope = Scope::kSetup;
  result->confidence = Confidence::kLikely;
  // A kernel with instructions that the device lacks takes the server down, and silence follows.
  if (result->fix_subject.awaits_survey) return;
  result->fix.reset();
  result->advice = catalogue_.general_advice("device-silent", context_of(task(candidate.task)));
}

void Diagnoser::name_victims(const Candidate& /*candidate*/, Result& result) {
  if (result && result->sticky) whole_run().history.name_victims(*result, catalogue_);
}

// What a failed replay adds to the recorded diagnosis, if anything.
Diagnoser::Result Diagnoser::shown_by(const Attempt& attempt, const Candidate& candidate,
                                      const Result& recorded) {
  Diagnosis seen = about("replay on " + clip(attempt.where, 60), diagnose(attempt, candidate));
  advise(seen, context_of(task(candidate.task), attempt.failure->step));
  if (!recorded) return seen.cause->has(Trait::kKernelFault) ? Result(seen) : std::nullopt;
  if (is_vague(seen) || seen.cause == recorded->cause) return std::nullopt;
  const bool explains =
      attempt.verdict == Verdict::kReproduced && seen.cause->can_explain(*recorded->cause);
  const bool names_it = !recorded->known() && !seen.cause->symptom && seen.scope != Scope::kSetup &&
                        attempt.failure->step == candidate.step;
  // A kernel that damages the heap can make its process hang as well as die.
  const bool is_behind_hang = seen.facts.contains("buffer") && recorded->cause->symptom;
  if (!explains && !names_it && !is_behind_hang) return std::nullopt;
  // One device's limit says little of another's.
  const std::string device = attempt.device.name();
  const bool is_same_device = attempt.where == candidate.device.address() ||
                              (!device.empty() && device == candidate.device.name());
  const bool is_doubtful = !is_same_device && (!explains || seen.facts.contains("limit"));
  seen.confidence =
      std::max(seen.confidence, is_doubtful ? Confidence::kPossible : Confidence::kLikely);
  return in_place_of(*recorded, std::move(seen));
}

// A failure whose files an export left out has the diagnosis of the example that it names.
Diagnoser::Result Diagnoser::diagnose_alone(const Candidate& candidate) {
  Result result;
  if (candidate.like && candidate.files.empty() && candidate.outcome == Outcome::kFailed) {
    apply_rules(Stage::kAsRun, Stage::kWithReplays, bundle_.candidate(*candidate.like), result);
    if (result) result->example = *candidate.like;
  }
  if (!result) apply_rules(Stage::kAsRun, Stage::kWithReplays, candidate, result);
  return result;
}

std::optional<Diagnosis> Diagnoser::diagnose(const Candidate& candidate) {
  Result result = diagnose_alone(candidate);
  apply_rules(Stage::kWholeRun, Stage::kWholeRun, candidate, result);
  return result;
}

std::optional<Diagnosis> Diagnoser::diagnose_as_run(const Candidate& candidate) {
  Result result;
  apply_rules(Stage::kAsRun, Stage::kAsRun, candidate, result);
  return result;
}

Diagnosis Diagnoser::diagnose(const Attempt& attempt, const Candidate& candidate) {
  Failure failure = *attempt.failure;
  failure.context = context_of(task(candidate.task));
  failure.context.source = AdviceSource::kReplay;
  Diagnosis reported = tvtriage::diagnose(failure, catalogue_);
  // The stored artifact says nothing of a rebuilt one, and a driver gives its own figures.
  if (!attempt.rebuilt_from.empty() || !attempt.driver.empty()) return reported;
  Candidate replayed = candidate;
  replayed.step = failure.step;
  replayed.worker = failure.ending;
  replayed.device = attempt.device;
  replayed.device.set_key("replay on " + attempt.where);  // the run's passes were elsewhere
  replayed.step_seconds.clear();
  for (const StepResult& each : attempt.steps)
    replayed.step_seconds[std::string(name_of(each.step))] = each.seconds;
  Diagnosis refined = artifact_rules_.refine(std::move(reported), replayed);
  refined.context.source = AdviceSource::kReplay;
  advise(refined);
  return refined;
}

const std::optional<Kind>& Diagnoser::kind_alone(const RunSurvey::Entry& entry) {
  if (!kinds_alone_.contains(entry.group))
    kinds_alone_[entry.group] = diagnose_alone(bundle_.candidate(entry.number));
  return kinds_alone_[entry.group];
}

std::optional<Kind> Diagnoser::kind_of(const RunSurvey::Entry& entry) {
  if (entry.group == RunSurvey::kNoGroup) return std::nullopt;
  const std::optional<Kind>& alone = kind_alone(entry);
  // The rules about the whole run change no other kinds.
  if (!alone || (alone->scope != Scope::kSetup && !alone->cause->has(Trait::kNoAnswer)))
    return alone;
  const std::pair key(entry.group, outage_of(entry.task, entry.batch));
  if (!final_kinds_.contains(key)) final_kinds_[key] = diagnose(bundle_.candidate(entry.number));
  return final_kinds_[key];
}

const Diagnoser::WholeRun& Diagnoser::whole_run() {
  if (whole_run_) return *whole_run_;
  WholeRun whole;
  std::map<std::int64_t, std::map<std::int64_t, BatchOutcome>> batches;  // by run and id
  for (const RunSurvey::Entry& entry : survey_.entries()) {
    const std::optional<Kind> kind =
        entry.group == RunSurvey::kNoGroup ? std::nullopt : kind_alone(entry);
    const bool passed = entry.outcome == Outcome::kPassed;
    if (kind) {
      whole.history.add_failure(
          {*kind, entry.number + number_offset_, 1, entry.task, entry.step == Step::kAllocate});
    } else if (passed) {
      whole.history.add_pass(entry.task);
    }
    if (entry.batch == 0) continue;
    BatchOutcome& batch = batches[task(entry.task).run]
                              .try_emplace(entry.batch, BatchOutcome{entry.task})
                              .first->second;
    if (passed) {
      ++batch.passes;
    } else if (kind) {
      batch.add_failure(*kind, entry.step);
    } else {
      batch.has_unfinished = true;
    }
  }
  for (const auto& [run, of_run] : batches) whole.outages[run] = outages_in(of_run);
  return whole_run_.emplace(std::move(whole));
}

std::optional<OutageKind> Diagnoser::outage_of(std::int64_t task_id, std::int64_t batch) {
  if (batch == 0) return std::nullopt;
  const auto of_run = whole_run().outages.find(task(task_id).run);
  if (of_run == whole_run().outages.end() || !of_run->second.contains(batch)) return std::nullopt;
  return of_run->second.at(batch);
}

void Diagnoser::forget_from(std::int64_t number) {
  survey_.forget_from(number);
  final_kinds_.clear();
  whole_run_.reset();
}

}  // namespace tvtriage
