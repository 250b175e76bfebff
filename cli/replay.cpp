#include <unistd.h>

#include <algorithm>

#include "base/host.h"
#include "bundle/attempt_files.h"
#include "bundle/seal.h"
#include "cli/bundles.h"
#include "cli/progress_bar.h"
#include "cli/servers.h"
#include "cli/terminal.h"
#include "replay/batch.h"
#include "replay/driver/driver_backend.h"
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

// Also refuses a number that the bundle lacks, before anything runs.
bool is_own_capture(const Bundle& bundle, const std::vector<std::int64_t>& numbers) {
  const std::optional<Sealer> sealer = Sealer::load();
  bool is_own = true;
  for (const std::int64_t number : numbers) {
    const Candidate candidate = bundle.candidate(number);
    is_own = is_own && (!has_code(candidate) ||
                        (sealer && sealer->is_own(bundle.task(candidate.task), candidate)));
  }
  return is_own;
}

ReplayOptions options_of(const ReplayRequest& request) {
  constexpr double kWaitSeconds = 30;
  ReplayOptions options{
      .servers = servers_of(request, kWaitSeconds),
      .python = {request.python, request.target, request.rebuild || !request.target.empty()},
      .timeout = request.timeout,
      .checks = request.check,
      .check = {request.seed, request.tolerance, request.dump},
      .repeat = request.repeat,
      .jobs = request.jobs};
  if (request.opencl || request.cuda) {
    options.driver = std::make_shared<DriverBackend>(
        DriverChoice{request.cuda ? "cuda" : "opencl", request.device_index,
                     own_executable(request.invoked_as)});
  }
  return options;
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

// A failure to save is reported once, and stops no replay.
class AttemptKeeper {
 public:
  explicit AttemptKeeper(const ReplayRequest& request)
      : path_(request.bundle), is_off_(request.no_save) {}

  void keep(const Candidate& candidate, const Replayed& result) {
    Json attempts = Json::array();
    for (const Attempt& attempt : result.attempts) {
      if (attempt.ran()) attempts.push_back(attempt_json(attempt));
    }
    if (is_off_ || attempts.empty()) return;
    try {
      if (fs::path file = save_attempts(path_, candidate, attempts); file != path_)
        beside_ = std::move(file);
    } catch (const std::exception& error) {
      is_off_ = true;
      warn(fmt::format("the attempts are not saved: {}", error.what()));
    }
  }

  void warn_if_beside() const {
    if (!beside_.empty()) warn(fmt::format("the attempts are saved in {}", beside_.native()));
  }

 private:
  fs::path path_;
  bool is_off_;
  fs::path beside_;
};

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
  if (request.numbers.empty() && !request.failed && request.cause.empty())
    throw Error("N, --failed or --cause is required; see `tvtriage replay --help`");
  ReplayOptions options = options_of(request);
  const Bundle bundle = open_bundle(request.bundle);
  const std::vector<std::int64_t> numbers = chosen_numbers(request, bundle, catalogue);

  options.python.own_capture = is_own_capture(bundle, numbers);
  const std::string warning = fmt::format(
      "you did not capture {} on this machine, and replay runs the code in it", request.bundle);
  if (!options.python.own_capture && !request.trust &&
      !confirm(fmt::format("tvtriage: {}. Run it?", warning)))
    options.refusal = warning + "; pass --trust to allow that";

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
