#include "replay/replay.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.h"
#include "base/time_stamp.h"
#include "replay/sampling.h"

namespace tvtriage {
namespace {

bool measured_elsewhere(const Candidate& candidate) {
  const std::string address = candidate.device.address();
  return !address.empty() && !starts_with_any(address, {"127.", "localhost", "0.0.0.0"});
}

void note_what_is_not_used(const ReplayCase& replay_case, bool is_here, Attempt& attempt) {
  const Json& config = replay_case.task.settings.tracker();
  const std::string address = replay_case.candidate.device.address();
  if (is_here && config.contains("tracker_host")) {
    attempt.notes.push_back(
        fmt::format("The run measured on a device; to do so again, pass --tracker {}:{} --key {}",
                    text_member(config, "tracker_host"), plain_text(member(config, "tracker_port")),
                    replay_case.tracker_key()));
  } else if (is_here && !address.empty() && replay_case.candidate.device.host().empty()) {
    attempt.notes.push_back(
        fmt::format("The run measured it on {}; --rpc replays on a device.", address));
  }
  std::vector<std::string> replaced;
  for (const Json& name : member(replay_case.runner(), "replaced"))
    replaced.push_back(plain_text(name));
  if (!replaced.empty()) {
    attempt.notes.push_back(
        fmt::format("Replay does not use the run's own {}.", fmt::join(replaced, ", ")));
  }
}

// A missing device does not end the replay: the recorded failure may come before it is needed.
void connect_and_find_device(ReplaySession& session, const Deadline& deadline, Attempt& attempt,
                             ReplayEnvironment& now) {
  try {
    session.take(Step::kConnect, deadline);
    std::optional<DeviceRecord> device;
    try {
      // The wait for a free server may have used up the step's own deadline.
      device = session.find_device(Deadline(deadline.limit()));
    } catch (const StepFailed&) {
      device.reset();
    }
    now.lacks_device = !device;
    if (device) attempt.device = *device;
  } catch (const NotRun&) {
    throw;
  } catch (const Error& error) {
    throw NotRun("cannot connect to {}: {}", attempt.where, error.what())
        .because(proof::kUnreachable);
  }
}

NotRun unfit_place(const Attempt& attempt, const Candidate& candidate, bool lacks_device) {
  if (lacks_device) {
    const std::string type = candidate.device.type();
    return NotRun("there is no {} device on {}; pass --rpc for a server that has one",
                  type.empty() ? "suitable" : type, attempt.where);
  }
  return NotRun(
      "it was built for {} and does not load on {}; pass --rpc for a server like the run's, or "
      "--rebuild with --target",
      text_member(attempt.diagnosis->facts, "machine", "another machine"), attempt.where);
}

}  // namespace

struct Replayer::Preparation {
  const ReplayCase& replay_case;
  Attempt start;  // each attempt begins as a copy of it
  ReplayBackend* backend = nullptr;
  ReplayEnvironment now;
  std::optional<Program> rebuilt;
  std::string doubt;  // why a new failure to build would say nothing of the candidate
  bool ends_with_stage = false;
  fs::path tensors;  // of a check

  const Program& program() const { return rebuilt ? *rebuilt : replay_case.program; }
};

void Replayer::repeat_stage(Preparation& shared, Step stage) {
  const ReplayCase& replay_case = shared.replay_case;
  PythonChild child(options_.python, replay_case, replay_case.program);
  const PythonReply ready = child.prepare(stage);
  Attempt& attempt = shared.start;
  attempt.where = child.where(ready.version);
  attempt.add_notes(ready.notes);
  shared.now.builder = ready.version;
  shared.now.target = ready.target;
  shared.now.variables = child.variables();
  if (stage == Step::kBuild) shared.now.llvm = ready.llvm;

  const std::string form = ready.form.empty() ? "its stored files" : ready.form;
  if (options_.python.rebuild) {
    attempt.rebuilt_from = form;
    shared.doubt = ready.doubt;
    const std::string kind = replay_case.task.target.kind();
    if (shared.doubt.empty() && ready.target && ready.target->kind() != kind) {
      shared.doubt = fmt::format("it was scheduled for {}, and does not build for {}", kind,
                                 ready.target->kind());
    }
  }
  const bool goes_on = (options_.python.rebuild || replay_case.is_from_source()) &&
                       stage == Step::kBuild && !options_.only_builds;
  if (!goes_on && !options_.only_builds) {
    attempt.notes.push_back(
        fmt::format("Only the {} step was repeated, from {}{}.", name_of(stage), form,
                    stage == Step::kBuild ? "; --rebuild also runs what it builds" : ""));
  }
  StepLog log(attempt, on_step_);
  const auto build = [&](const Deadline& deadline) {
    shared.rebuilt = options_.python.resample ? neediest_sample(child, options_.limits_of_samples,
                                                                deadline.limit(), attempt)
                                              : child.ask("stage", deadline).program;
  };
  attempt.failure = failure_in([&] { log.run(stage, limits_for(replay_case, 0)[stage], build); },
                               &child.process());
  shared.ends_with_stage = !goes_on || !shared.rebuilt;
}

StepLimits Replayer::limits_for(const ReplayCase& replay_case, double least) const {
  return options_.timeout ? StepLimits::all(*options_.timeout)
                          : StepLimits::of(replay_case.task, least);
}

// It comes before the kernel's own run, since a kernel that damages the heap may hang there.
void Replayer::locate(Preparation& shared) {
  constexpr double kLeastSeconds = 60;  // Checked code is slow.
  constexpr double kMostRuns = 20;
  const double seconds = limits_for(shared.replay_case, kLeastSeconds)[Step::kRun];
  Attempt& attempt = shared.start;
  try {
    PythonChild child(options_.python, shared.replay_case, shared.program());
    const Deadline stopwatch(0);
    const PythonReply reply =
        child.ask_or_not_run("locate", kMostRuns * seconds, {{"seconds", seconds}});
    if (reply.facts != true)
      return attempt.notes.push_back("--locate found nothing. " + reply.detail);
    attempt.where = child.where(reply.version);
    attempt.steps.push_back({Step::kRun, false, stopwatch.elapsed()});
    attempt.failure = Failure{.error = reply.detail};
    shared.ends_with_stage = true;
    if (on_step_) on_step_(attempt);
  } catch (const NotRun& obstacle) {
    attempt.notes.push_back(fmt::format("--locate could not be tried: {}.", obstacle.what()));
  }
}

void Replayer::prepare(Preparation& shared) {
  const ReplayCase& replay_case = shared.replay_case;
  if (!has_code(replay_case.candidate) && !options_.python.resample)
    throw NotRun(
        "the bundle has neither its artifact nor its IR; `tvtriage export run.tvt {}` on the whole "
        "run keeps them",
        replay_case.candidate.number);
  if (!options_.refusal.empty()) throw NotRun("{}", options_.refusal);
  shared.backend =
      options_.driver ? options_.driver.get() : options_.servers.find(replay_case.tuner);
  if (shared.backend == nullptr) shared.backend = &local_;

  const bool runs_source = shared.backend->compiles_source();
  if (replay_case.candidate.step == Step::kCostModel && !runs_source) {
    repeat_stage(shared, Step::kCostModel);
  } else if (options_.python.rebuild ||
             ((replay_case.program.file_name.empty() || replay_case.is_from_source()) &&
              !runs_source)) {
    repeat_stage(shared, Step::kBuild);
  }
  if (!shared.ends_with_stage && options_.locates && !shared.backend->finds_stray_accesses())
    locate(shared);
  if (!shared.ends_with_stage && (options_.checks || replay_case.was_wrong))
    shared.tensors = checker_.expect(replay_case, shared.program());
}

void Replayer::run_program(const Preparation& shared, Attempt& attempt, ReplayEnvironment& now) {
  const ReplayCase& replay_case = shared.replay_case;
  const ReplayJob job{replay_case,
                      shared.program(),
                      limits_for(replay_case, shared.backend->least_seconds()),
                      shared.tensors,
                      {},
                      options_.locates};
  const std::unique_ptr<ReplaySession> session = shared.backend->open(job, attempt, now);
  if (!shared.backend->compiles_source())
    note_what_is_not_used(replay_case, now.runs_here, attempt);

  StepLog log(attempt, on_step_);
  log.run(Step::kConnect, job.limits[Step::kConnect], [&](const Deadline& deadline) {
    connect_and_find_device(*session, deadline, attempt, now);
  });
  const auto take_steps = [&] {
    for (const Step step : session->steps()) {
      if (step == Step::kCheck && !job.checks()) continue;
      log.run(step, job.limits[step], [&](const Deadline& deadline) {
        session->take(step, deadline);
        if (step == Step::kCheck) checker_.compare(attempt.candidate);
      });
    }
  };
  try {
    attempt.failure = failure_in(take_steps, session->child());
  } catch (const NoMoreSteps&) {
    return;
  }
  session->finish();
}

void Replayer::judge(const Preparation& shared, Attempt& attempt, const ReplayEnvironment& now) {
  const ReplayCase& replay_case = shared.replay_case;
  if (attempt.failure) {
    attempt.failure->step = attempt.steps.back().step;
    attempt.failure->context = context_of(replay_case.task);
  }
  const ObservedEnd recorded = run_.recorded_end(replay_case);
  const ObservedEnd replayed = run_.replayed_end(replay_case, attempt);
  attempt.recorded = recorded.diagnosis;
  if (!recorded.diagnosis) attempt.recorded_seconds = replay_case.candidate.run_seconds;
  attempt.diagnosis = replayed.diagnosis;
  attempt.verdict = replay_verdict(
      recorded, replayed,
      {now.runs_here && measured_elsewhere(replay_case.candidate), now.lacks_device});
  if (!attempt.ran()) throw unfit_place(attempt, replay_case.candidate, now.lacks_device);
  if (attempt.verdict == Verdict::kDifferentFailure && replayed.step == Step::kBuild &&
      !shared.doubt.empty()) {
    const std::vector<Evidence>& evidence = attempt.diagnosis->evidence;
    throw NotRun("{}: {}", shared.doubt, evidence.empty() ? "" : evidence.front().text);
  }
}

Attempt Replayer::attempt(const Preparation& shared) {
  Attempt attempt = shared.start;
  attempt.time = seconds_since_1970();
  ReplayEnvironment now = shared.now;
  try {
    if (!shared.ends_with_stage) run_program(shared, attempt, now);
    judge(shared, attempt, now);
  } catch (const NotRun& obstacle) {
    run_.mark_not_run(attempt, shared.replay_case, obstacle);
  }
  if (!attempt.steps.empty())
    attempt.differences = differences_from_run(shared.replay_case, attempt, now);
  return attempt;
}

// A device may die for reasons of its own, so its candidate is tried on another. A kernel that is
// known to crash is not, since it would take down that server too.
bool Replayer::deserves_second_session(const Attempt& attempt, const std::string& tracker) const {
  if (tracker.empty() || !attempt.diagnosis) return false;
  const Signature& cause = *attempt.diagnosis->cause;
  if (!attempt.ran()) return cause.has(Trait::kUnreachable) && attempt.where != tracker;
  if (!cause.has(Trait::kNoAnswer)) return false;
  if (attempt.failure->step == Step::kUpload || attempt.failure->step == Step::kAllocate)
    return true;
  const std::optional<Diagnosis>& recorded = attempt.recorded;
  const bool is_known_to_crash =
      attempt.verdict == Verdict::kReproduced ||
      (recorded && recorded->scope != Scope::kSetup &&
       (recorded->cause->has(Trait::kCrash) || recorded->cause->can_explain(Trait::kCrash)));
  return cause.has(Trait::kLostSession) && !is_known_to_crash && options_.repeat == 1;
}

Replayed Replayer::replay(const ReplayCase& replay_case) {
  Replayed replayed;
  std::optional<Preparation> shared;
  for (int round = 0; round < options_.repeat; ++round) {
    if (!shared || shared->ends_with_stage) {
      shared.emplace(
          Preparation{replay_case, {replay_case.candidate.number, seconds_since_1970()}});
      try {
        prepare(*shared);
      } catch (const NotRun& obstacle) {
        run_.mark_not_run(replayed.attempts.emplace_back(shared->start), replay_case, obstacle);
        break;
      }
    }
    Attempt& first = replayed.attempts.emplace_back(attempt(*shared));
    if (deserves_second_session(first, shared->backend->tracker())) {
      Attempt second = attempt(*shared);
      second.notes.push_back(fmt::format("This is a second session: {} was lost in the {} step.",
                                         first.where, name_of(first.steps.back().step)));
      if (second.ran() || !first.ran()) first = std::move(second);
    }
    if (!first.ran()) break;
  }
  replayed.recurrence = run_.recurrence(replayed.attempts, replay_case.candidate);
  return replayed;
}

}  // namespace tvtriage
