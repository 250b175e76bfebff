#include "capture/capture.h"

#include <unistd.h>

#include "capture/wrapped_command.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "report/findings_report.h"
#include "triage/bundle_triage.h"
#include "triage/early_warning.h"

namespace tvtriage::cli {
namespace {

// As a shell reports them.
constexpr int kNotExecutable = 126;
constexpr int kNotFound = 127;

std::string why_no_candidates(const CaptureResult& result, const Run& run) {
  if (!result.python_started) {
    return "no Python process loaded the hooks. Check that the command starts Python 3.7 or later "
           "on this machine, keeps PYTHONPATH (sudo, env -i and containers drop it), and passes "
           "none of -I, -E and -S.";
  }
  if (!run.environment.contains("tvm")) {
    return "Python ran but never imported TVM. Check that this is the tuning script, and that any "
           "Python that it starts keeps PYTHONPATH.";
  }
  return "TVM was imported but built none. Check that the script reaches its MetaSchedule tuning "
         "call, with max_trials_global above 0, and that its task logs show no empty search space.";
}

void summarise(const CaptureResult& result, const CaptureRequest& request,
               const Catalogue& catalogue) {
  const Bundle bundle = Bundle::open(*result.bundle);
  Triage triage = triage_bundle(bundle, catalogue, request.device);
  if (triage.counts.total == 0) {
    triage.notes.push_back("Capture saw no candidates: " +
                           why_no_candidates(result, bundle.runs().at(0)));
  }
  if (request.wants_json()) {
    Json report = triage_json(triage);
    report["bundle"] = result.bundle->native();
    print_aside("\n" + dump_json(report) + "\n");
  } else {
    print_aside("\ntvtriage: " +
                triage_text(triage, result.bundle->native(), style_of(STDERR_FILENO)));
  }
}

void warn(const Finding& finding, const CaptureRequest& request) {
  if (request.wants_json()) {
    Json report = new_report();
    report["early_warning"] = findings_json({finding}).front();
    print_aside("\n" + dump_json(report) + "\n");
    return;
  }
  print_aside(fmt::format(
      "\ntvtriage: a whole batch failed for one set-up cause; {}{}\n",
      request.fail_fast ? "stopping the run." : "the run goes on (--fail-fast would stop it).",
      finding_text(finding, style_of(STDERR_FILENO))));
}

}  // namespace

int run(const CaptureRequest& request, const Catalogue& catalogue) {
  if (request.command.empty())
    throw Error("capture needs a command, as in `tvtriage capture -- python tune.py`");
  EarlyWarning early_warning(catalogue, request.device);
  const auto on_batch = [&](const Bundle& bundle, const std::vector<std::int64_t>& numbers) {
    const std::optional<Finding> finding = early_warning.check(bundle, numbers);
    if (finding) warn(*finding, request);
    return finding && request.fail_fast;
  };
  CaptureResult result;
  try {
    result = capture(request.command, request.output, tell, on_batch);
  } catch (const SpawnError& error) {
    tell(error.what());
    return error.code() == ENOENT ? kNotFound : kNotExecutable;
  }
  try {
    if (result.bundle) summarise(result, request, catalogue);
  } catch (const std::exception& error) {
    tell(fmt::format("no summary: {}", error.what()));
  }
  exit_like(result.status);
}

}  // namespace tvtriage::cli
