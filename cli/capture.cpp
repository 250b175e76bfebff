#include "capture/capture.h"

#include <unistd.h>

#include "base/text.h"
#include "capture/wrapped_command.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "report/findings_report.h"
#include "report/log_report.h"
#include "triage/device_logs/device_logs.h"
#include "triage/diagnosis/bundle_triage.h"
#include "triage/diagnosis/early_warning.h"
#include "triage/inspection/given_device.h"

namespace tvtriage::cli {
namespace {

// As a shell reports them.
constexpr int kNotExecutable = 126;
constexpr int kNotFound = 127;

// Python's own options come before its script, -m or -c.
std::string isolating_option(const std::vector<std::string>& command) {
  auto word = std::find_if(command.begin(), command.end(), [](const std::string& each) {
    return fs::path(each).filename().native().starts_with("python");
  });
  while (word != command.end() && ++word != command.end() && word->starts_with('-')) {
    if (word->starts_with("--")) continue;
    const std::size_t letter = word->find_first_of("IEScmWX");
    if (letter == std::string::npos) continue;
    if (contains("IES", word->substr(letter, 1))) return "-" + word->substr(letter, 1);
    if (contains("cm", word->substr(letter, 1))) break;
    if (letter + 1 == word->size()) ++word;  // -W and -X take a value
  }
  return "";
}

std::string why_no_candidates(const CaptureResult& result, const Run& run,
                              const std::vector<LogSummary>& logs) {
  if (std::any_of(logs.begin(), logs.end(), [](const auto& log) { return log.sessions > 0; })) {
    return "this looks like a server. `tvtriage merge` with the tuner's bundle gives each "
           "candidate "
           "its lines, and `tvtriage show --logs` prints them all.";
  }
  if (!result.python_started) {
    return "no Python process loaded the hooks. Check that the command starts Python 3.7 or later "
           "on this machine, keeps PYTHONPATH (sudo, env -i and containers drop it), and passes "
           "none of -I, -E and -S.";
  }
  if (!run.environment.contains("tvm")) {
    return "Python ran but never imported TVM. Check that this is the tuning script, and that any "
           "Python that it starts keeps PYTHONPATH.";
  }
  return "TVM was imported but built none. Check that the script reaches its tuning call, with a "
         "number of trials above 0, and that its logs show no empty search space. Capture knows "
         "AutoTVM, auto_scheduler, MetaSchedule and tvm.rpc; any other tuner can write its events.";
}

void summarise(const CaptureResult& result, const CaptureRequest& request,
               const std::vector<LogSummary>& logs, const Catalogue& catalogue) {
  const Bundle bundle = Bundle::open(*result.bundle);
  Triage triage = triage_bundle(bundle, catalogue, request.device);
  if (triage.counts.total == 0) {
    triage.notes.push_back("Capture saw no candidates: " +
                           why_no_candidates(result, bundle.runs().at(0), logs));
  }
  constexpr std::size_t kLogsListed = 8;  // AutoTVM starts a server for each task
  const std::vector<std::string> notes = log_notes(logs);
  if (!request.wants_json())
    triage.notes.insert(triage.notes.end(), notes.begin(),
                        notes.begin() + std::min<std::ptrdiff_t>(std::ssize(notes), kLogsListed));
  if (request.wants_json()) {
    Json report = triage_json(triage);
    report["bundle"] = result.bundle->native();
    report["logs"] = logs_json(logs);
    print_aside("\n" + dump_json(report) + "\n");
  } else {
    print_aside("\ntvtriage: " +
                triage_text(triage, result.bundle->native(), style_of(STDERR_FILENO)));
  }
}

void print_early_warning(const Finding& finding, const CaptureRequest& request) {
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

CaptureOptions options_of(const CaptureRequest& request) {
  CaptureOptions options{
      .output = request.output,
      .logs_output = request.log_output ||
                     fs::path(request.command.front()).filename().native().starts_with("tvm_rpc"),
      .recording = {.command = request.command,
                    .max_size = request.max_size ? parse_size(*request.max_size) : 0,
                    .notify = warn}};
  if (request.device) remember_device(*request.device, options.recording.environment);
  std::set<std::string> names;
  for (const std::string& text : request.remote_logs) {
    const RemoteLog& log = options.remote_logs.emplace_back(RemoteLog::parse(text));
    if (!names.insert(log.name).second) throw Error("--remote-log: '{}' is given twice", log.name);
  }
  return options;
}

}  // namespace

int run(const CaptureRequest& request, const Catalogue& catalogue) {
  if (request.command.empty())
    throw Error("capture needs a command, as in `tvtriage capture -- python tune.py`");
  EarlyWarning early_warning(catalogue, request.device);
  CaptureOptions options = options_of(request);
  std::vector<LogSummary> logs;
  options.recording.analysis = {measure_resources,
                                [&](Bundle& bundle) { logs = match_logs(bundle); }};
  if (const std::string option = isolating_option(request.command); !option.empty())
    warn(fmt::format("python {} keeps the hooks out, so its candidates are not recorded", option));
  options.recording.on_batch = [&](const Bundle& bundle, const std::vector<std::int64_t>& numbers) {
    const std::optional<Finding> finding = early_warning.check(bundle, numbers);
    if (finding) print_early_warning(*finding, request);
    return finding && request.fail_fast;
  };
  CaptureResult result;
  try {
    result = capture(options);
  } catch (const SpawnError& error) {
    warn(error.what());
    return error.code() == ENOENT ? kNotFound : kNotExecutable;
  }
  try {
    if (result.bundle) summarise(result, request, logs, catalogue);
  } catch (const std::exception& error) {
    warn(fmt::format("no summary: {}", error.what()));
  }
  exit_like(result.status);
}

}  // namespace tvtriage::cli
