#include "replay/verify/verify.h"

#include "base/text.h"
#include "base/time_stamp.h"
#include "replay/batch.h"
#include "replay/fix_trial.h"

namespace tvtriage {
namespace {

using Winner = TaskVerdict::Winner;

// After this many that cannot be checked, the rest of a task would most likely fare no better.
constexpr std::size_t kMostUnchecked = 3;
constexpr double kReferenceSeconds = 3600;

Winner judge_result(const Attempt& attempt) {
  if (attempt.passed_check()) return Winner::kRight;
  if (!attempt.ran() || !attempt.diagnosis || attempt.failure->step < Step::kRun ||
      attempt.diagnosis->confidence == Confidence::kPossible)
    return Winner::kUnchecked;
  const Signature& cause = *attempt.diagnosis->cause;
  return cause.has(Trait::kKernelFault) || cause.has(Trait::kCrash) ? Winner::kWrong
                                                                    : Winner::kUnchecked;
}

std::string why_unchecked(const Attempt& attempt, bool is_from_database) {
  if (!attempt.diagnosis || !attempt.ran()) return attempt.reason;
  if (is_from_database && attempt.failure->step == Step::kBuild) {
    return fmt::format(
        "the default builder fails with {}. If the run had a builder of its own, capture the run "
        "and verify its bundle",
        attempt.diagnosis->cause->id);
  }
  const std::vector<Evidence>& evidence = attempt.diagnosis->evidence;
  const bool is_for_a_device = attempt.diagnosis->cause->has(Trait::kWrongMachine);
  return fmt::format("{} in the {} step: {}", attempt.diagnosis->cause->id,
                     name_of(*attempt.failure->step),
                     is_for_a_device    ? "pass --rpc or --tracker for a device like the run's"
                     : evidence.empty() ? ""
                                        : clip(evidence.front().text, 200));
}

// The tuner compiles with the fastest record of its database, whichever run measured that.
void mind_earlier_records(const Ranking& ranking, TaskVerdict& verdict) {
  if (verdict.winner != Winner::kRight || ranking.earlier_seconds == 0 ||
      ranking.earlier_seconds > verdict.recorded_seconds)
    return;
  verdict.winner = Winner::kUnchecked;
  verdict.reason = "its winner is a record that the database had before this run";
  if (!ranking.folder.empty())
    verdict.reason +=
        fmt::format("; `tvtriage verify {}` checks that", shell_quote(ranking.folder));
}

// Checks tasks one after another, for one thread.
class Verifier {
 public:
  Verifier(const VerifyOptions& options, RecordedRun& run, const Catalogue& catalogue)
      : options_(options), run_(run), catalogue_(catalogue) {}

  TaskVerdict verify(const Ranking& ranking,
                     const decltype(VerifyListeners::on_candidate)& on_candidate) {
    TaskVerdict verdict{ranking.name};
    if (ranking.entries.empty())
      verdict.reason = ranking.obstacle.empty() ? "no candidate passed" : ranking.obstacle;
    replayer_.reset();
    for (const auto& [number, seconds] : ranking.entries) {
      if ((verdict.best && verdict.checked >= options_.top) ||
          verdict.unchecked.size() == kMostUnchecked)
        break;
      const ReplayCase replay_case = case_of(ranking.task, number);
      const Replayed result = check(replay_case, !verdict.best);
      const Attempt& attempt = result.deciding();
      const Winner judged = judge_result(attempt);
      if (number == ranking.entries.front().number) verdict.winner = judged;
      if (judged == Winner::kUnchecked) {
        if (verdict.unchecked.empty())
          verdict.reason = why_unchecked(attempt, options_.database != nullptr);
        verdict.unchecked.push_back(number);
        continue;
      }
      ++verdict.checked;
      on_candidate(replay_case.candidate, result);
      if (judged == Winner::kWrong) {
        verdict.wrong.push_back(number);
        verdict.failures.push_back(result);
      } else if (!verdict.best) {
        verdict.best = number;
        verdict.recorded_seconds = seconds;
        verdict.seconds = attempt.run_seconds.empty() ? 0 : mean(attempt.run_seconds);
      }
    }
    mind_earlier_records(ranking, verdict);
    return verdict;
  }

 private:
  ReplayCase case_of(std::int64_t task, std::int64_t number) {
    if (options_.database == nullptr) return run_.replay_case(number);
    ReplayCase replay_case = run_.replay_case(FixSubject{task});
    options_.database->add_candidate(number, replay_case);
    return replay_case;
  }

  Replayed check(const ReplayCase& replay_case, bool is_timed) {
    if (!replayer_) {
      task_options_ = options_.replay;
      task_options_.checks = task_options_.python.keeps_python = true;
      if (options_.uses_tracker_of_run && replay_case.tuner != nullptr)
        use_tracker_of_run(replay_case, task_options_);
      replayer_.emplace(task_options_, run_, nullptr);
    }
    const bool runs_here = !task_options_.driver && task_options_.servers.by_tuner.empty();
    if (runs_here && task_options_.refusal.empty() && has_code(replay_case.candidate))
      return {{check_here(replay_case, is_timed)}};
    task_options_.python.rebuild = replay_case.program.file_name.empty();
    return replayer_->replay(replay_case);
  }

  PythonReply ask_child(const ReplayCase& replay_case, bool is_timed) {
    // Each run has its own Python and variables.
    if (child_ && run_of_child_ == replay_case.task.run && tuner_of_child_ == replay_case.tuner) {
      child_->hand_over(replay_case, replay_case.program);
    } else {
      child_.emplace(task_options_.python, replay_case, replay_case.program);
      run_of_child_ = replay_case.task.run;
      tuner_of_child_ = replay_case.tuner;
    }
    const std::optional<double>& timeout = task_options_.timeout;
    const StepLimits limits =
        timeout ? StepLimits::all(*timeout) : StepLimits::of(replay_case.task);
    const double seconds = limits[Step::kBuild] + limits[Step::kLoad] + limits[Step::kRun];
    return child_->ask_or_not_run(
        "verify", kReferenceSeconds + 2 * seconds,
        {{"seed", task_options_.check.seed},
         {"tolerance", or_null(task_options_.check.tolerance)},
         {"dump_stem", task_options_.check.dump_stem(replay_case.candidate.number)},
         {"is_timed", is_timed},
         {"seconds", seconds}});
  }

  Attempt check_here(const ReplayCase& replay_case, bool is_timed) {
    Attempt attempt{replay_case.candidate.number, seconds_since_1970()};
    PythonReply reply;
    try {
      reply = ask_child(replay_case, is_timed);
    } catch (const NotRun& obstacle) {
      child_.reset();  // it may have died
      attempt.reason = obstacle.what();
      return attempt;
    }
    attempt.where = child_->where(reply.version);
    if (replay_case.program.file_name.empty()) attempt.rebuilt_from = "its stored files";
    if (reply.facts.contains("run_seconds")) {
      attempt.verdict = Verdict::kPassed;
      attempt.steps = {{Step::kCheck, true}};
      reply.facts["run_seconds"].get_to(attempt.run_seconds);
      return attempt;
    }
    Failure& failure = attempt.failure.emplace(Failure{
        step_named(text_member(reply.facts, "step")), text_member(reply.facts, "error"),
        text_member(reply.facts, "output"), member(reply.facts, "ending").get<ProcessEnd>()});
    failure.context = context_of(replay_case.task);
    failure.context.source = AdviceSource::kReplay;
    attempt.verdict = Verdict::kDifferentFailure;
    attempt.steps = {{*failure.step}};
    attempt.diagnosis = diagnose(failure, catalogue_);
    return attempt;
  }

  const VerifyOptions& options_;
  RecordedRun& run_;
  const Catalogue& catalogue_;
  ReplayOptions task_options_;
  std::optional<Replayer> replayer_;
  std::optional<PythonChild> child_;
  std::int64_t run_of_child_ = 0;
  const Tuner* tuner_of_child_ = nullptr;
};

}  // namespace

std::vector<TaskVerdict> verify(const std::vector<Ranking>& rankings, const VerifyOptions& options,
                                RecordedRun& run, const Catalogue& catalogue,
                                const VerifyListeners& listeners) {
  std::vector<TaskVerdict> verdicts(rankings.size());
  std::mutex reporting;
  const auto on_candidate = [&](const Candidate& candidate, const Replayed& result) {
    const std::lock_guard lock(reporting);
    listeners.on_candidate(candidate, result);
  };
  share_out(rankings.size(), options.replay.jobs, [&](const NextIndex& next) {
    Verifier verifier(options, run, catalogue);
    while (const std::optional<std::size_t> index = next()) {
      verdicts[*index] = verifier.verify(rankings[*index], on_candidate);
      const std::lock_guard lock(reporting);
      listeners.on_task();
    }
  });
  return verdicts;
}

}  // namespace tvtriage
