#include "replay/reduce/reduce.h"

#include <future>

#include "base/text.h"
#include "base/time_stamp.h"
#include "replay/reduce/culprit.h"

namespace tvtriage {
namespace {

// How often a kernel is run before its failure counts as certain, or as gone.
constexpr int kKernelTries = 3;

Step step_to_repeat(const Candidate& candidate) {
  const bool is_in_compiler = candidate.step == Step::kBuild || candidate.step == Step::kCostModel;
  return is_in_compiler && candidate.outcome != Outcome::kPassed ? *candidate.step : Step::kRun;
}

class Reducer {
 public:
  Reducer(const ReplayCase& replay_case, const ReplayOptions& options, RecordedRun& run,
          const Catalogue& catalogue, const ReduceListeners& listeners)
      : case_(replay_case),
        options_(options),
        run_(run),
        catalogue_(catalogue),
        listeners_(listeners),
        step_(step_to_repeat(replay_case.candidate)),
        recorded_(run.recorded_end(replay_case)) {}

  Reduced reduce(double budget_seconds) {
    const Deadline budget(budget_seconds);
    listeners_.on_progress("Starting " + case_.tuner->title);
    start_jobs();
    if (!trials().can_reduce()) return only_name_the_pass();
    listeners_.on_progress("Repeating the failure");
    Variant first = find_failing_variant();
    reduction().steps_before = std::ssize(first.steps);
    publish(first);

    std::vector<Trials*> all;
    all.reserve(jobs_.size());
    for (const auto& each : jobs_) all.push_back(each.get());
    const auto show = [&](std::string_view kind, const Variant& best, std::int64_t tries) {
      reduction().tries = tries;
      listeners_.on_progress(fmt::format("Reducing {}: {} of {} left, after {} tries", kind,
                                         best.steps.size(),
                                         counted(reduction().steps_before, "step"), tries));
    };
    Search search(all, std::move(first), mark_, reduction().is_flaky, catalogue_,
                  {std::bind_front(&Reducer::publish, this), show});
    try {
      reduction().is_finished = search.run(budget);
      if (!reduction().is_finished)
        reduction().notes.push_back(
            fmt::format("It may shrink further: --budget {:g} ran out.", budget_seconds));
    } catch (const NotRun& obstacle) {
      reduction().notes.push_back(fmt::format("The search stopped early: {}.", obstacle.what()));
      return {attempt_};
    }
    reduction().tries = search.tries();
    reduction().seconds_in_tries = search.seconds_in_tries();
    return conclude(search.history());
  }

 private:
  Trials& trials() { return *jobs_.front(); }
  Reduction& reduction() { return *attempt_.reduction; }

  void start_jobs() {
    std::vector<std::future<std::unique_ptr<Trials>>> starting(options_.jobs);
    for (auto& each : starting) {
      each = std::async(std::launch::async,
                        [&] { return std::make_unique<Trials>(options_, case_, run_, step_); });
    }
    for (auto& each : starting) jobs_.push_back(each.get());
  }

  Reduced only_name_the_pass() {
    const std::string pass = step_ == Step::kBuild ? trials().failing_pass() : "";
    ReplayOptions once = options_;
    once.checks = !recorded_.diagnosis;
    Attempt attempt = Replayer(once, run_, {}).replay(case_).attempts.front();
    if (!attempt.ran()) throw NotRun("{}", attempt.reason);
    has_compared_ = attempt.passed_check();
    if (!attempt.failure || (recorded_.diagnosis && attempt.verdict != Verdict::kReproduced))
      throw does_not_recur(attempt.diagnosis);
    attempt.reduction = {.pass = pass, .source_line = source_line_in(attempt.failure->error)};
    return {std::move(attempt)};
  }

  NotRun does_not_recur(const std::optional<Diagnosis>& seen) const {
    const bool has_own_parts =
        !member(member(case_.task.settings.json(), "builder"), "custom").empty();
    const std::string hint = has_own_parts && jobs_.front()->can_reduce()
                                 ? "; the script does without the run's own build functions"
                                 : "";
    if (seen && !seen->evidence.empty())
      return NotRun("it fails in another way here ({}){}", clip(seen->evidence.front().text, 200),
                    hint);
    return recorded_.diagnosis ? NotRun("its failure does not recur here{}", hint)
           : has_compared_
               ? NotRun("it runs and its result is right{}", hint)
               : NotRun("it runs, and `replay --check` may tell if its result is right");
  }

  // Whether it is the failure that the run recorded, or a fault of the kernel that lies behind it.
  bool is_the_failure(const Failure& failure, const Diagnosis& seen) const {
    if (!failure.step) return false;
    const bool is_kernels = seen.cause->has(Trait::kKernelFault);
    if (!recorded_.diagnosis)
      return is_kernels || (failure.ending.known() && failure.step == step_);
    if (is_kernels && recorded_.diagnosis->cause->symptom) return true;
    const ObservedEnd replayed{false, failure.step, failure.ending, seen, seen};
    return replay_verdict(recorded_, replayed, {}) == Verdict::kReproduced;
  }

  bool shows_the_failure(const Variant& variant, std::optional<Diagnosis>& other) {
    const TryOutcome outcome = trials().run(variant, true);
    has_compared_ = has_compared_ || (variant.checks_result && !outcome.failure);
    if (!outcome.failure) return false;
    const Diagnosis seen = diagnose(*outcome.failure, catalogue_);
    const bool is_it = is_the_failure(*outcome.failure, seen);
    if (is_it) begin_attempt(outcome, seen);
    if (!is_it && !other) other = seen;
    return is_it;
  }

  Variant find_failing_variant() {
    const int rounds = step_ == Step::kRun && !trials().runs_on_device() ? kKernelTries : 1;
    const std::vector<Variant> variants = trials().first_variants();
    std::optional<Diagnosis> other;
    for (int round = 0; round < rounds; ++round) {
      for (const Variant& variant : variants) {
        if (!shows_the_failure(variant, other)) continue;
        bool is_flaky = round > 0;
        for (int more = 1; more < rounds && !is_flaky && mark_.ending != "time-out"; ++more)
          is_flaky = !trials().run(variant, true).failure;
        reduction().is_flaky = is_flaky;
        return variant;
      }
    }
    throw does_not_recur(other);
  }

  void begin_attempt(const TryOutcome& outcome, const Diagnosis& seen) {
    mark_ = mark_of(outcome, catalogue_);
    attempt_ = {.candidate = case_.candidate.number,
                .time = seconds_since_1970(),
                .verdict = recorded_.diagnosis ? Verdict::kReproduced : Verdict::kDifferentFailure,
                .where = trials().where(),
                .rebuilt_from = "its steps",
                .steps = {{*outcome.failure->step}},
                .failure = outcome.failure,
                .diagnosis = seen,
                .recorded = recorded_.diagnosis,
                .reduction = Reduction{.pass = mark_.pass, .source_line = mark_.source_line}};
  }

  void write_script(const Variant& variant, std::optional<std::size_t> culprit) {
    Reduction& result = reduction();
    result.steps = variant.steps;
    result.title = title_of(result, *attempt_.diagnosis, mark_);
    std::string about = fmt::format(
        "It fails on {} {}{}, and passes once the bug is gone. Run it with python or pytest.",
        case_.tuner->title, trials().version(), result.is_flaky ? " now and then" : "");
    if (!variant.note.empty()) about += " " + variant.note;
    result.script = trials().final_script(variant, {result.title, about}, culprit);
  }

  void publish(const Variant& variant) {
    reduction().step = variant.steps.empty() ? "" : variant.steps.back();
    write_script(variant, std::nullopt);
    listeners_.on_better(attempt_);
  }

  // Only the script as it is written counts, in a process of its own.
  bool script_fails_alone() {
    if (trials().runs_on_device()) return true;
    const bool may_vary = step_ == Step::kRun && mark_.ending != "time-out";
    const int wanted = !may_vary ? 1 : reduction().is_flaky ? 3 * kKernelTries : kKernelTries;
    int failures = 0;
    for (int started = 0; started < wanted;) {
      std::vector<std::future<TryOutcome>> runs(std::min(wanted - started, options_.jobs));
      for (auto& each : runs)
        each = std::async(std::launch::async, &Trials::run_alone, &trials(), reduction().script);
      for (auto& each : runs) {
        const TryOutcome outcome = each.get();
        if (outcome.failure && mark_of(outcome, catalogue_).looks_like(mark_)) ++failures;
        ++started;
      }
    }
    reduction().is_flaky = reduction().is_flaky || (failures > 0 && failures < wanted);
    return failures > 0;
  }

  Reduced conclude(const std::vector<Variant>& history) {
    listeners_.on_progress("Testing the script");
    // If the smallest fails only within the search, go back by ever longer strides.
    for (std::size_t at = history.size() - 1;; at /= 2) {
      const Variant& variant = history[at];
      reduction().passes_without_step = false;
      reduction().step.clear();
      const std::optional<std::size_t> culprit = blame_step(trials(), variant, reduction());
      write_script(variant, culprit);
      if (script_fails_alone()) {
        listeners_.on_progress("Looking at the passes");
        std::vector<Json> fixes = blame_passes(trials(), variant, mark_, catalogue_, reduction());
        write_script(variant, culprit);
        add_notes(variant, at + 1 < history.size());
        return {attempt_, std::move(fixes)};
      }
      if (at == 0) throw NotRun("its failure comes and goes: the written script does not show it");
    }
  }

  void add_notes(const Variant& variant, bool went_back) {
    std::vector<std::string>& notes = reduction().notes;
    if (!variant.note.empty()) notes.push_back(variant.note);
    if (went_back) {
      reduction().is_finished = false;
      notes.emplace_back("A smaller script failed during the search, but not on its own.");
    }
    if (trials().runs_on_device()) {
      notes.emplace_back(
          "Its kernel failed on the device. The script itself has not been run: it "
          "needs a machine with that device.");
    }
  }

  const ReplayCase& case_;
  const ReplayOptions& options_;
  RecordedRun& run_;
  const Catalogue& catalogue_;
  const ReduceListeners& listeners_;
  Step step_;
  ObservedEnd recorded_;
  std::vector<std::unique_ptr<Trials>> jobs_;
  bool has_compared_ = false;  // a variant has given the right result
  FailureMark mark_;
  Attempt attempt_;
};

}  // namespace

Reduced reduce(const ReplayCase& replay_case, const ReplayOptions& options, double budget_seconds,
               RecordedRun& run, const Catalogue& catalogue, const ReduceListeners& listeners) {
  if (!options.refusal.empty()) throw NotRun("{}", options.refusal);
  if (!has_code(replay_case.candidate))
    throw NotRun(
        "the bundle does not have its files; `tvtriage export run.tvt {}` on the whole run keeps "
        "them",
        replay_case.candidate.number);
  if (replay_case.tuner == nullptr) throw NotRun("its task names no known tuner");
  return Reducer(replay_case, options, run, catalogue, listeners).reduce(budget_seconds);
}

}  // namespace tvtriage
