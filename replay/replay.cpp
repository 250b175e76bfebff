#include "replay/replay.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/time_stamp.h"
#include "replay/builds.h"
#include "replay/session_steps.h"

namespace tvtriage {
namespace {

constexpr double kDefaultLimit = 30;
constexpr double kLeastSetUpLimit = 20;
constexpr double kCostModelLimit = 120;

double bounded(double seconds) { return std::clamp(seconds, 0.001, 86'400.0); }

StepLimits limits_of(const ReplayCase& replay_case, std::optional<double> timeout) {
  if (timeout) return {*timeout, *timeout, *timeout};
  const Json& runner = replay_case.setting("runner");
  const double session = number_member(member(runner, "rpc_config"), "session_timeout_sec", 0);
  const double run =
      bounded(number_member(runner, "timeout_sec", session > 0 ? session : kDefaultLimit));
  return {std::max(run, kLeastSetUpLimit), run,
          bounded(number_member(replay_case.setting("builder"), "timeout_sec", kDefaultLimit))};
}

void add_notes(Attempt& attempt, const std::vector<std::string>& notes) {
  for (const std::string& note : notes) {
    if (std::find(attempt.notes.begin(), attempt.notes.end(), note) == attempt.notes.end())
      attempt.notes.push_back(note);
  }
}

void note_what_is_not_used(const ReplayCase& replay_case, bool is_here, Attempt& attempt) {
  const Json& config = member(replay_case.setting("runner"), "rpc_config");
  const std::string address = replay_case.candidate.device.address();
  if (is_here && config.contains("tracker_host")) {
    attempt.notes.push_back(
        fmt::format("The run measured on a device; to do so again, pass --tracker {}:{} --key {}",
                    text_member(config, "tracker_host"), plain_text(member(config, "tracker_port")),
                    replay_case.tracker_key()));
  } else if (is_here && !address.empty()) {
    attempt.notes.push_back(
        fmt::format("The run measured it on {}; --rpc replays on a device.", address));
  }
  std::vector<std::string> replaced;
  for (const Json& name : member(replay_case.setting("runner"), "replaced"))
    replaced.push_back(plain_text(name));
  if (!replaced.empty()) {
    attempt.notes.push_back(
        fmt::format("Replay does not use the run's own {}.", fmt::join(replaced, ", ")));
  }
}

// A new failure to build says nothing of the candidate if it was bent to get that far.
void require_fair_build(const Attempt& attempt, const ReplayCase& replay_case, const Json& target) {
  if (attempt.verdict != Verdict::kDifferentFailure || attempt.failure->step != Step::kBuild ||
      attempt.rebuilt_from.empty())
    return;
  const std::vector<Evidence>& evidence = attempt.diagnosis->evidence;
  const std::string error = evidence.empty() ? "" : evidence.front().text;
  if (attempt.rebuilt_from.ends_with("respelt"))
    throw NotRun("this TVM loads the IR only when it is respelt, and then does not build it: {}",
                 error);
  if (text_member(target, "kind") != replay_case.task.target.kind()) {
    throw NotRun("it was scheduled for {}, and does not build for {}: {}",
                 replay_case.task.target.kind(), text_member(target, "kind"), error);
  }
}

}  // namespace

struct Replayer::Preparation {
  const ReplayCase& replay_case;
  StepLimits limits;
  Attempt start;  // each attempt begins as a copy of it
  ReplayEnvironment now;
  std::optional<Program> rebuilt;
  bool ends_with_stage = false;
  bool checks = false;

  const Program& program() const { return rebuilt ? *rebuilt : replay_case.program; }
};

void Replayer::build(Preparation& shared, Step stage) {
  LocalTvm tvm(options_.tvm, shared.replay_case, {{"mode", name_of(stage)}});
  Attempt& attempt = shared.start;
  attempt.where = tvm.where();
  add_notes(attempt, tvm.notes());
  shared.now.builder = tvm.version();
  shared.now.target = tvm.target();
  if (stage == Step::kBuild) shared.now.llvm = tvm.llvm_version();
  const bool goes_on = options_.tvm.rebuild && stage == Step::kBuild;
  if (options_.tvm.rebuild) attempt.rebuilt_from = tvm.form();
  if (!goes_on) {
    attempt.notes.push_back(
        fmt::format("Only the {} step was repeated, from {}{}.", name_of(stage), tvm.form(),
                    stage == Step::kBuild ? "; --rebuild also runs what it builds" : ""));
  }
  const double limit =
      stage == Step::kBuild ? shared.limits.build : options_.timeout.value_or(kCostModelLimit);
  StepLog log(attempt, on_step_);
  shared.rebuilt = repeat_stage(tvm, stage, limit, shared.replay_case, attempt, log);
  shared.ends_with_stage = !goes_on || !shared.rebuilt;
}

void Replayer::expect(const Preparation& shared) {
  const Program& program = shared.program();
  require_checkable(shared.replay_case, program);
  const std::string wanted = dump_json({shared.replay_case.task.id, program.arguments});
  if (wanted != expected_for_) {
    expected_ = expectation_of(options_.tvm, shared.replay_case, program, options_.seed);
    expected_->tolerance = options_.tolerance;
    expected_for_ = wanted;
  }
  if (!options_.dump_folder.empty())
    expected_->dump_stem =
        options_.dump_folder / std::to_string(shared.replay_case.candidate.number);
}

void Replayer::prepare(Preparation& shared) {
  const Candidate& candidate = shared.replay_case.candidate;
  if (!has_code(candidate))
    throw NotRun(
        "the bundle has neither its artifact nor its IR; export it by number to keep them");
  if (!options_.refusal.empty()) throw NotRun("{}", options_.refusal);
  shared.checks = options_.check || shared.replay_case.was_wrong;
  const bool has_program = options_.driver || !shared.replay_case.program.file_name.empty();
  if (candidate.step == Step::kCostModel && !options_.driver) {
    build(shared, Step::kCostModel);
  } else if (options_.tvm.rebuild || !has_program) {
    build(shared, Step::kBuild);
  }
  if (shared.ends_with_stage) return;
  if (!options_.driver) Measurement::require_runnable(shared.program());
  if (shared.checks) expect(shared);
}

Place Replayer::run_with_tvm(const Preparation& shared, Attempt& attempt, ReplayEnvironment& now) {
  const StepLimits& limits = shared.limits;
  std::optional<LocalTvm> local;
  now.runs_here = servers_ == nullptr;
  if (now.runs_here) {
    local.emplace(options_.tvm, shared.replay_case, Json{{"mode", "serve"}});
    attempt.where = local->where();
    add_notes(attempt, local->notes());
  } else {
    attempt.where = servers_->choice().address.text();
  }
  note_what_is_not_used(shared.replay_case, now.runs_here, attempt);

  StepLog log(attempt, on_step_);
  SessionSteps steps(shared.replay_case, shared.program(), limits, attempt);
  auto session = std::make_unique<rpc::Session>();
  log.run(Step::kConnect, limits.set_up, [&](const Deadline& deadline) {
    try {
      if (local) {
        session->client.emplace(local->process().channel(), deadline);
      } else {
        // Only the server can end a hung kernel. Its limit runs out after ours, which names the
        // step.
        session = servers_->open({shared.replay_case.tracker_key(), limits.set_up,
                                  static_cast<int>(std::ceil(2 * limits.set_up + 2 * limits.run))});
        attempt.where = session->where;
      }
      steps.meet(*session->client);
    } catch (const NotRun&) {
      throw;
    } catch (const Error& error) {
      throw NotRun("cannot connect to {}: {}", attempt.where, error.what())
          .because(proof::kUnreachable);
    }
  });
  now.runtime = local ? local->version() : steps.server().text();
  now.runtime_is_range = !local && convention_of_release(shared.replay_case.program.tvm_version) ==
                                       steps.server().convention;
  attempt.failure = failure_in(
      [&] { steps.measure(*session->client, shared.checks ? &*expected_ : nullptr, log); },
      local ? &local->process() : nullptr);
  if (attempt.failure && attempt.failure->error == PeerClosed().what() && !local &&
      steps.server().kind == "Python")
    attempt.notes.emplace_back("TVM's Python server needs a restart after a crash.");
  return {now.runs_here, steps.lacks_device()};
}

Attempt Replayer::attempt(const Preparation& shared) {
  Attempt attempt = shared.start;
  attempt.time = seconds_since_1970();
  ReplayEnvironment now = shared.now;
  try {
    Place place;
    if (!shared.ends_with_stage && options_.driver) {
      StepLog log(attempt, on_step_);
      run_on_driver({*options_.driver, shared.replay_case, shared.program(), shared.limits,
                     options_.timeout.has_value(), shared.checks ? &*expected_ : nullptr},
                    attempt, now, log);
    } else if (!shared.ends_with_stage) {
      place = run_with_tvm(shared, attempt, now);
    }
    if (attempt.failure) attempt.failure->step = attempt.steps.back().step;
    verdicts_.give_verdict(attempt, shared.replay_case.candidate, place);
    require_fair_build(attempt, shared.replay_case, now.target);
  } catch (const NotRun& obstacle) {
    verdicts_.excuse(attempt, shared.replay_case.candidate, obstacle);
  }
  if (!attempt.steps.empty())
    attempt.differences = differences_from_run(shared.replay_case, attempt, now);
  return attempt;
}

// A device that dies of its own accord must not be laid at the door of the candidate that it held.
// A kernel that is known to end sessions gets no second server to take down.
bool Replayer::deserves_second_session(const Attempt& attempt) const {
  if (servers_ == nullptr || !servers_->choice().is_tracker || !attempt.diagnosis) return false;
  const Signature& cause = *attempt.diagnosis->cause;
  if (!attempt.ran())
    return cause.has(Trait::kUnreachable) && attempt.where != servers_->choice().address.text();
  if (!cause.has(Trait::kNoAnswer)) return false;
  if (attempt.failure->step == Step::kUpload || attempt.failure->step == Step::kAllocate)
    return true;
  const bool is_known_to_crash = attempt.verdict == Verdict::kReproduced ||
                                 (attempt.recorded &&
                                  (attempt.recorded->cause->has(Trait::kCrash) ||
                                   attempt.recorded->cause->can_explain(Trait::kCrash)) &&
                                  attempt.recorded->scope != Scope::kSetup);
  return cause.has(Trait::kLostSession) && !is_known_to_crash && options_.repeat == 1;
}

Replayed Replayer::replay(const ReplayCase& replay_case) {
  Replayed replayed;
  std::optional<Preparation> shared;
  for (int round = 0; round < options_.repeat; ++round) {
    if (!shared || shared->ends_with_stage) {
      shared.emplace(Preparation{replay_case,
                                 limits_of(replay_case, options_.timeout),
                                 {replay_case.candidate.number, seconds_since_1970()}});
      try {
        prepare(*shared);
      } catch (const NotRun& obstacle) {
        verdicts_.excuse(replayed.attempts.emplace_back(shared->start), replay_case.candidate,
                         obstacle);
        break;
      }
    }
    Attempt& first = replayed.attempts.emplace_back(attempt(*shared));
    if (deserves_second_session(first)) {
      Attempt second = attempt(*shared);
      second.notes.push_back(fmt::format("This is a second session: {} was lost in the {} step.",
                                         first.where, name_of(first.steps.back().step)));
      if (second.ran() || !first.ran()) first = std::move(second);
    }
    if (!first.ran()) break;
  }
  replayed.recurrence = verdicts_.recurrence(replayed.attempts, replay_case.candidate);
  return replayed;
}

}  // namespace tvtriage
