#include "replay/reduce/reduce.h"

#include <unistd.h>

#include <fmt/ranges.h>
#include <thread>
#include "base/interruption.h"
#include "base/text.h"
#include "cli/bundles.h"
#include "cli/output_name.h"
#include "cli/progress_bar.h"
#include "cli/replay_setup.h"
#include "cli/terminal.h"
#include "replay/fix_trial.h"
#include "report/bug_report.h"
#include "report/diff_report.h"
#include "report/findings_report.h"
#include "report/reduction_report.h"

namespace tvtriage::cli {
namespace {

class ReduceCommand {
 public:
  ReduceCommand(const ReduceRequest& request, const Catalogue& catalogue)
      : request_(request),
        catalogue_(catalogue),
        wanted_(wanted_output(request.output, kReducedScript)),
        options_(options_of(request)),
        bundle_(open_bundle(request.bundle)),
        candidate_(bundle_.candidate(request.number)),
        diagnoser_(bundle_, catalogue, request.device),
        recorded_(bundle_, catalogue, request.device),
        keeper_(request) {}

  int run() {
    try {
      refuse_fault_of_set_up();
      if (request_.jobs == 0) options_.jobs = usual_jobs();
      ask_for_trust(request_, is_own_capture(bundle_, {request_.number}), options_);
      run_with_last_words([&] { work(); }, [&] { keep_best_so_far(); });
    } catch (const NotRun& obstacle) {
      bar_.erase();
      if (std::error_code ignored; !path_.empty()) fs::remove(path_, ignored);
      warn(printable_line(
          fmt::format("candidate {} is not reduced: {}", request_.number, obstacle.what())));
      if (!request_.wants_json()) return kNotTried;
      Json report = new_report();
      report.update({{"cause", nullptr},
                     {"steps", nullptr},
                     {"culprit", nullptr},
                     {"file", nullptr},
                     {"reason", obstacle.what()}});
      print_json(report);
      return kNotTried;
    }
    finish();
    return 0;
  }

 private:
  // Tries on one device could disturb each other.
  int usual_jobs() const {
    constexpr unsigned kMost = 4;  // Later tries are often wasted, once an earlier one is taken.
    const bool uses_device = options_.driver || !options_.servers.by_tuner.empty() ||
                             bundle_.task(candidate_.task).device_type != kCpuDevice;
    const bool is_in_compiler =
        candidate_.step == Step::kBuild || candidate_.step == Step::kCostModel;
    return uses_device && !is_in_compiler
               ? 1
               : static_cast<int>(std::clamp(std::thread::hardware_concurrency(), 1U, kMost));
  }

  void refuse_fault_of_set_up() {
    const std::optional<Diagnosis> known = diagnoser_.diagnose(candidate_);
    if (!known || known->scope != Scope::kSetup) return;
    throw NotRun("{} is a fault of the set-up. {}", known->cause->id,
                 known->fix ? fmt::format("The fix: {}", fmt::join(known->fix->lines, "; "))
                            : known->advice);
  }

  std::optional<Candidate> nearest_pass() {
    const std::set<std::int64_t> passes =
        nearest_passes(bundle_, std::span(&candidate_, 1), diagnoser_);
    return passes.empty() ? std::nullopt : std::optional(bundle_.candidate(*passes.begin()));
  }

  void work() {
    ReplayCase replay_case = recorded_.replay_case(request_.number);
    is_from_source_ = replay_case.is_from_source();
    if (const std::optional<Candidate> pass = is_from_source_ ? nearest_pass() : std::nullopt) {
      for (const auto& [name, file] : pass->files)
        replay_case.files["nearest_pass/" + name] = bundle_.read(file);
    }
    const ReduceListeners listeners{[&](const Attempt& attempt) {
                                      if (!best_) confirm_wrong_result(replay_case, attempt);
                                      write(attempt);
                                    },
                                    [&](const std::string& text) {
                                      const std::lock_guard lock(mutex_);
                                      bar_.say(text);
                                    }};
    const Reduced reduced =
        reduce(replay_case, options_, request_.budget, recorded_, catalogue_, listeners);
    write(reduced.attempt);
    listeners.on_progress("Trying the cure on the whole candidate");
    for (const Json& fix : reduced.fixes) {
      if (try_on_candidate(reduced.attempt, fix)) break;
    }
  }

  // The script's own comparison is a plain one, and could take 16-bit rounding for a fault.
  void confirm_wrong_result(const ReplayCase& replay_case, const Attempt& attempt) {
    const std::vector<Argument>& arguments = replay_case.program.arguments;
    const bool is_narrow =
        std::any_of(arguments.begin(), arguments.end(),
                    [](const Argument& each) { return contains(each.dtype, "float16"); });
    if (attempt.failure->step != Step::kCheck || !is_narrow || replay_case.was_wrong) return;
    ReplayOptions checking = options_;
    checking.checks = true;
    if (Replayer(checking, recorded_, {}).replay(replay_case).deciding().passed_check())
      throw NotRun("its result is right, within what rounding explains");
  }

  // False if the candidate fails with it, or gives a wrong result.
  bool try_on_candidate(Attempt attempt, const Json& fix) {
    attempt.reduction->fix = fix;
    Diagnosis diagnosis = *attempt.diagnosis;
    diagnoser_.add_reduction(diagnosis, *attempt.reduction, candidate_);
    const FixTrial trial = try_fix(diagnosis, options_, recorded_, {});
    const Attempt& tried = trial.replayed.deciding();
    if (tried.ran() && tried.failure) return false;
    if (!tried.ran())
      attempt.reduction->notes.push_back("The fix could not be checked: " + tried.reason + ".");
    write(attempt);
    const std::lock_guard lock(mutex_);
    keeper_.keep(candidate_, trial.replayed);
    fix_ = trial.diagnosis.fix;
    return true;
  }

  void write(const Attempt& attempt) {
    const std::lock_guard lock(mutex_);
    best_ = attempt;
    if (attempt.reduction->script.empty()) return;
    if (path_.empty()) path_ = create_at_free_name(wanted_);
    const TempDir aside(fs::absolute(path_).parent_path());
    write_file(aside.path() / "draft", attempt.reduction->script);
    fs::rename(aside.path() / "draft", path_);
  }

  void keep_best_so_far() {
    mutex_.lock();  // for good, so that the search changes nothing more
    bar_.erase();
    if (!best_ || path_.empty()) return;
    best_->reduction->notes.emplace_back("It was interrupted, and may shrink further.");
    finish();
  }

  void finish() {
    bar_.erase();
    if (!path_.empty()) keeper_.keep(candidate_, {{*best_}});
    keeper_.warn_if_beside();
    if (!path_.empty() && path_ != wanted_)
      warn(fmt::format("{} exists; wrote {}", wanted_.native(), path_.native()));
    std::optional<Comparison> nearest;
    if (path_.empty() || is_from_source_) {
      if (const std::optional<Candidate> pass = nearest_pass())
        nearest = compare(bundle_, candidate_, *pass, diagnoser_);
    }
    if (path_.empty()) {
      best_->reduction->notes.push_back(fmt::format(
          "No script is written, because this {} config has no steps to take away.{}",
          bundle_.task(candidate_.task).tuner,
          nearest ? "" : " No candidate of its task passed, so there is none to compare it with."));
    }
    request_.wants_json() ? print_json(json_report(nearest)) : print(text_report(nearest));
  }

  Json json_report(const std::optional<Comparison>& nearest) const {
    Json report = new_report();
    report.update({{"candidate", request_.number},
                   {"cause", best_->diagnosis->cause->id},
                   {"file", path_.empty() ? Json() : Json(path_.native())}});
    report.update(Json(*best_->reduction));
    report.erase("script");
    if (fix_) report["fix_lines"] = fix_->lines;
    if (fix_ && fix_->verified) report["fix_verified"] = *fix_->verified;
    if (nearest) report["nearest_pass"] = diff_json(*nearest);
    return report;
  }

  std::string text_report(const std::optional<Comparison>& nearest) const {
    const Style style = style_of(STDOUT_FILENO);
    const Reduction& reduction = *best_->reduction;
    std::string text = path_.empty() ? style.strong(best_->diagnosis->cause->title) + "\n" : "";
    text += reduction_text(reduction, style) + row("Cause", best_->diagnosis->cause->id);
    if (fix_) {
      const RunContext context = context_of(bundle_.task(candidate_.task));
      text +=
          prose_row("Next", catalogue_.general_advice("pass-disabled", context)) + fix_text(*fix_);
    }
    if (nearest) {
      text += "\n" + diff_text_without_source(*nearest, style);
    }
    if (path_.empty()) return text;
    return text + fmt::format("\nWrote {} ({}). It runs with python or pytest.\n",
                              printable_line(path_.native()),
                              counted(std::ssize(split_lines(reduction.script)), "line"));
  }

  const ReduceRequest& request_;
  const Catalogue& catalogue_;
  fs::path wanted_;
  ReplayOptions options_;
  Bundle bundle_;
  Candidate candidate_;
  Diagnoser diagnoser_;
  RecordedRun recorded_;
  bool is_from_source_ = false;  // Its reducer then works towards the nearest pass.
  std::mutex mutex_;             // for all below, which an interruption reads from another thread
  AttemptKeeper keeper_;
  ProgressBar bar_;
  fs::path path_;
  std::optional<Attempt> best_;
  std::optional<Fix> fix_;
};

}  // namespace

int run(const ReduceRequest& request, const Catalogue& catalogue) {
  if (request.output == "-")
    throw Error("-o needs a file's name; `show --reduced` prints the script");
  return ReduceCommand(request, catalogue).run();
}

}  // namespace tvtriage::cli
