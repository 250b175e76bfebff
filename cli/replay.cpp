#include "replay/replay.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "bundle/seal.h"
#include "cli/bundles.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "report/replay_report.h"

namespace tvtriage::cli {
namespace {

bool is_own_capture(const Bundle& bundle, const std::vector<Candidate>& candidates) {
  const std::optional<Sealer> sealer = Sealer::load();
  return sealer &&
         std::all_of(candidates.begin(), candidates.end(), [&](const Candidate& candidate) {
           return !has_code(candidate) || sealer->is_own(bundle.task(candidate.task), candidate);
         });
}

int exit_status(Verdict verdict) {
  if (verdict == Verdict::kNotRun) return kNotTried;
  return verdict == Verdict::kPassed ? 0 : kFailed;
}

}  // namespace

int run(const ReplayRequest& request, const Catalogue& catalogue) {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGCHLD, SIG_DFL);
  ReplayOptions options{.key = request.key,
                        .python = request.python,
                        .timeout = request.timeout,
                        .device = request.device};
  if (request.server) options.server = Address::parse(*request.server);
  const Bundle bundle = open_bundle(request.bundle);
  std::vector<Candidate> candidates;
  candidates.reserve(request.numbers.size());
  for (const std::int64_t number : request.numbers) candidates.push_back(bundle.candidate(number));

  options.own_capture = is_own_capture(bundle, candidates);
  const std::string warning = fmt::format(
      "you did not capture {} on this machine, and replay runs the code in it", request.bundle);
  const bool trusted = options.own_capture || request.trust ||
                       confirm(fmt::format("tvtriage: {}. Run it?", warning));

  const Style style = style_of(STDOUT_FILENO);
  const auto on_step = [&](const Attempt& attempt) {
    if (!request.wants_json()) print(step_text(attempt, style));
  };
  std::vector<Attempt> attempts;
  for (const Candidate& candidate : candidates) {
    const Attempt& attempt =
        attempts.emplace_back(trusted || !has_code(candidate)
                                  ? replay(bundle, candidate, options, catalogue, on_step)
                                  : Attempt{.candidate = candidate.number,
                                            .reason = warning + "; pass --trust to allow that"});
    if (attempt.verdict == Verdict::kNotRun) {
      print_aside("tvtriage: " + verdict_text(attempt, Style()));
    } else if (!request.wants_json()) {
      print(verdict_text(attempt, style));
    }
  }
  if (request.wants_json()) print_json(replay_json(attempts));
  return exit_status(worst_verdict(attempts));
}

}  // namespace tvtriage::cli
