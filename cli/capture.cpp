#include "capture/capture.h"

#include <unistd.h>

#include "capture/wrapped_command.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "report/findings_report.h"
#include "triage/bundle_triage.h"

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
  Triage triage = triage_bundle(bundle, catalogue);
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

}  // namespace

int run(const CaptureRequest& request, const Catalogue& catalogue) {
  if (request.command.empty())
    throw Error("capture needs a command, as in `tvtriage capture -- python tune.py`");
  CaptureResult result;
  try {
    result = capture(request.command, request.output, tell);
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
