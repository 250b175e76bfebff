#include <unistd.h>

#include <algorithm>

#include "cli/bundles.h"
#include "cli/progress_bar.h"
#include "cli/replay_setup.h"
#include "cli/terminal.h"
#include "replay/batch.h"
#include "report/replay_report.h"

namespace tvtriage::cli {
namespace {

std::vector<std::int64_t> chosen_numbers(const ReplayRequest& request, const Bundle& bundle,
                                         const Catalogue& catalogue) {
  if (!request.numbers.empty()) return request.numbers;
  const Signature* cause = request.cause.empty() ? nullptr : &catalogue.cause(request.cause);
  Diagnoser diagnoser(bundle, catalogue, request.device);
  std::vector<std::int64_t> numbers;
  std::vector<std::int64_t> without_code;
  bundle.for_each_candidate([&](const Candidate& candidate) {
    const std::optional<Diagnosis> diagnosis = diagnoser.diagnose(candidate);
    if (!diagnosis || (cause != nullptr && diagnosis->cause != cause)) return;
    if (has_code(candidate)) {
      numbers.push_back(candidate.number);
    } else {
      without_code.push_back(candidate.number);
    }
  });
  if (numbers.empty()) numbers.swap(without_code);  // each will say why it is not run
  if (!without_code.empty())
    warn(fmt::format("left out {} whose files are not in the bundle", without_code.size()));
  if (numbers.empty())
    warn(cause == nullptr ? "no candidate failed" : "no candidate has the cause " + cause->id);
  return numbers;
}

// For `git bisect run`, a rebuild that fails in another way is a commit to skip. Where the run
// recorded no failure, any that is not the set-up's is the regression.
int exit_status(const std::vector<Replayed>& results, bool is_rebuild) {
  int status = 0;
  for (const Replayed& result : results) {
    const Attempt& attempt = result.deciding();
    const bool is_skipped = is_rebuild && attempt.verdict == Verdict::kDifferentFailure &&
                            (attempt.recorded || attempt.diagnosis->scope == Scope::kSetup ||
                             attempt.failure->step == Step::kUpload);
    if (!attempt.ran() || is_skipped) return kNotTried;
    if (attempt.verdict != Verdict::kPassed) status = kFailed;
  }
  return status;
}

std::vector<Replayed> replay_and_print(const ReplayRequest& request, const ReplayOptions& options,
                                       const std::vector<std::int64_t>& numbers,
                                       RecordedRun& recorded, AttemptKeeper& keeper,
                                       const Catalogue& catalogue) {
  const bool is_batch =
      (numbers.size() > 1 && (request.numbers.empty() || request.jobs > 1)) || request.repeat > 1;
  const bool shows_steps = !is_batch && !request.wants_json();
  const Style style = style_of(STDOUT_FILENO);
  ProgressBar bar;
  std::uint64_t done = 0;
  BatchListeners listeners;
  if (shows_steps)
    listeners.on_step = [&](const Attempt& attempt) { print(step_text(attempt, style)); };
  listeners.on_candidate = [&](const Candidate& candidate, const Replayed& result) {
    bar.erase();
    keeper.keep(candidate, result);
    if (shows_steps) print(verdict_text(result.deciding(), style));
    if (is_batch && !request.wants_json()) print(result_line(result, style));
    if (!is_batch && !result.deciding().ran()) warn(not_run_text(result.deciding()));
    if (is_batch) bar.count(++done, numbers.size());
  };
  if (is_batch) bar.count(0, numbers.size());
  std::vector<Replayed> results = replay_all(numbers, options, recorded, listeners);
  bar.erase();
  if (is_batch && !request.wants_json() && !results.empty())
    print(batch_summary(results, catalogue, style));
  return results;
}

}  // namespace

int run(const ReplayRequest& request, const Catalogue& catalogue) {
  if (request.fix) return replay_fixes(request, catalogue);
  if (request.numbers.empty() && !request.failed && request.cause.empty())
    throw Error("N, --failed, --cause or --fix is required; see `tvtriage replay --help`");
  ReplayOptions options = options_of(request);
  const Bundle bundle = open_bundle(request.bundle);
  const std::vector<std::int64_t> numbers = chosen_numbers(request, bundle, catalogue);

  ask_for_trust(request, is_own_capture(bundle, numbers), options);
  if (std::error_code failed;
      !request.dump.empty() && !fs::create_directories(request.dump, failed) && failed)
    throw Error("{}: {}", request.dump, failed.message());
  RecordedRun recorded(bundle, catalogue, request.device);
  AttemptKeeper keeper(request);
  const std::vector<Replayed> results =
      replay_and_print(request, options, numbers, recorded, keeper, catalogue);
  keeper.warn_if_beside();
  if (request.wants_json()) print_json(replay_json(results, catalogue));
  return exit_status(results, options.python.rebuild);
}

}  // namespace tvtriage::cli
