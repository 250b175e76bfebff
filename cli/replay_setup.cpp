#include "cli/replay_setup.h"

#include "base/host.h"
#include "bundle/attempt_files.h"
#include "bundle/seal.h"
#include "cli/servers.h"
#include "cli/terminal.h"
#include "replay/driver/driver_backend.h"

namespace tvtriage::cli {

ReplayOptions options_of(const ReplayRequest& request) {
  ReplayOptions options = options_of(static_cast<const RunningRequest&>(request));
  options.python.rebuild = request.rebuild || !request.target.empty();
  options.checks = request.check;
  options.check = {request.seed, request.tolerance, request.dump};
  options.locates = request.locate;
  options.repeat = request.repeat;
  return options;
}

ReplayOptions options_of(const RunningRequest& request) {
  constexpr double kWaitSeconds = 30;
  ReplayOptions options{.servers = servers_of(request, kWaitSeconds),
                        .python = {request.python, request.target},
                        .timeout = request.timeout,
                        .jobs = std::max(request.jobs, 1)};
  if (request.opencl || request.cuda) {
    options.driver = std::make_shared<DriverBackend>(
        DriverChoice{request.cuda ? "cuda" : "opencl", request.device_index,
                     own_executable(request.invoked_as)});
  }
  return options;
}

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

void ask_for_trust(const RunningRequest& request, bool is_own, ReplayOptions& options) {
  options.python.own_capture = is_own;
  const std::string warning = fmt::format(
      "you did not capture {} on this machine, and replay runs the code in it", request.bundle);
  if (!options.python.own_capture && !request.trust &&
      !confirm(fmt::format("tvtriage: {}. Run it?", warning)))
    options.refusal = warning + "; pass --trust to allow that";
}

void AttemptKeeper::keep(const Replayed& result, const std::function<void(const Json&)>& save) {
  Json attempts = Json::array();
  for (const Attempt& attempt : result.attempts) {
    if (attempt.ran()) attempts.push_back(attempt_json(attempt));
  }
  if (is_off_ || attempts.empty()) return;
  try {
    save(attempts);
  } catch (const std::exception& error) {
    is_off_ = true;
    warn(fmt::format("the attempts are not saved: {}", error.what()));
  }
}

void AttemptKeeper::keep(const Candidate& candidate, const Replayed& result) {
  keep(result, [&](const Json& attempts) {
    fs::path file = place_ == Place::kBeside ? save_attempts_beside(path_, candidate, attempts)
                                             : save_attempts(path_, candidate, attempts);
    if (file != path_) beside_ = std::move(file);
  });
}

void AttemptKeeper::keep(const Run& run, const Replayed& result) {
  keep(result, [&](const Json& attempts) { save_attempts(path_, run, attempts); });
}

void AttemptKeeper::warn_if_beside() const {
  if (!beside_.empty()) warn(fmt::format("the attempts are saved in {}", beside_.native()));
}

}  // namespace tvtriage::cli
