#include "capture/capture.h"

#include <unistd.h>

#include "base/host.h"
#include "base/text.h"
#include "capture/wrapped_command.h"
#include "cli/commands.h"
#include "cli/live_warnings.h"
#include "cli/replay_setup.h"
#include "cli/skip.h"
#include "cli/terminal.h"
#include "replay/verify/database.h"
#include "report/findings_report.h"
#include "report/log_report.h"
#include "report/verify_report.h"
#include "triage/device_logs/device_logs.h"
#include "triage/diagnosis/bundle_triage.h"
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
                              const std::vector<LogSummary>& logs, const Catalogue& catalogue) {
  const RunContext context{tuner_of(run), false};
  if (std::any_of(logs.begin(), logs.end(), [](const auto& log) { return log.sessions > 0; }))
    return catalogue.general_advice("captured-a-server", context);
  if (!run.gaps.empty()) return catalogue.general_advice("captured-with-gaps", context);
  if (!result.python_started) return catalogue.general_advice("captured-no-python", context);
  if (context.tuner != nullptr)
    return catalogue.general_advice("captured-no-build", context,
                                    {{"tuner", context.tuner->title}});
  std::string titles;
  for (const Tuner& tuner : tuners()) {
    if (&tuner != &default_tuner() && tuner.manifest.contains("hooks") && tuner.has_adapter())
      titles += (titles.empty() ? "" : " or ") + tuner.title;
  }
  return catalogue.general_advice("captured-no-tuner", context,
                                  {{"tuner", default_tuner().title}, {"others", titles}});
}

void store_witnesses(const fs::path& path, Run run, Witnesses witnesses) {
  if (!run.ended) return;  // a tuner that is still running will add to it
  try {
    Bundle bundle = Bundle::resume(path);
    // Another command may have changed it since capture let go of it.
    const std::vector<Run> runs = bundle.runs();
    if (runs.size() != 1 || json_with_files(runs.front()) != json_with_files(run)) return;
    run.witnesses = std::move(witnesses);
    bundle.transaction([&] { bundle.put(run); });
  } catch (const Error&) {
    return;  // without them, `show` is only slower
  }
}

// Nothing if it was not done. Whoever presses Ctrl-C wants no more work.
std::optional<std::vector<TaskVerdict>> check_after(const CaptureResult& result,
                                                    const Catalogue& catalogue) {
  try {
    if (!WrappedCommand::was_interrupted()) return verify_captured(*result.bundle, catalogue);
  } catch (const std::exception& error) {
    warn(fmt::format("the winners were not checked: {}", error.what()));
  }
  return std::nullopt;
}

std::string cleaning_hint(const Bundle& bundle, const std::vector<TaskVerdict>& verdicts) {
  const std::vector<Ranking> rankings = rankings_to_check_afterwards(bundle);
  for (std::size_t index = 0; index < verdicts.size(); ++index) {
    const std::string& folder = rankings.at(index).folder;
    if (verdicts[index].wrong.empty() || folder.empty()) continue;
    return fmt::format(
        "The run's database still has the wrong records. For a copy without them:\n  tvtriage "
        "verify {} -o checked\n",
        printable_line(shell_quote(folder)));
  }
  return "";
}

void summarise(const CaptureResult& result, const CaptureRequest& request,
               const std::vector<LogSummary>& logs, const Catalogue& catalogue) {
  std::optional<std::vector<TaskVerdict>> verdicts;
  if (request.check) verdicts = check_after(result, catalogue);
  const Bundle bundle = Bundle::open(*result.bundle);
  const Run run = bundle.runs().at(0);
  Diagnoser diagnoser(bundle, catalogue, request.device);
  Triage triage = triage_bundle(bundle, catalogue, diagnoser);
  if (std::optional<Witnesses> witnesses = diagnoser.survey().witnesses())
    store_witnesses(*result.bundle, run, std::move(*witnesses));
  // A finding already says why, unless it is only that the command failed.
  const bool is_explained =
      std::any_of(triage.findings.begin(), triage.findings.end(),
                  [](const Finding& each) { return !each.diagnosis.lacks_message; });
  if (triage.counts.total == 0 && run.spool.path.empty() && !is_explained &&
      (triage.findings.empty() || !result.python_started)) {
    triage.notes.push_back("Capture saw no candidates: " +
                           why_no_candidates(result, run, logs, catalogue));
  }
  const std::map<std::int64_t, Task> tasks = bundle.tasks();
  const auto is_guarded = [](const auto& each) {
    return each.second.settings.json().contains("guard");
  };
  if (request.guard && !tasks.empty() && std::none_of(tasks.begin(), tasks.end(), is_guarded))
    triage.notes.emplace_back("--guard did nothing: it cannot guard this tuner.");
  const auto is_compared = [](const auto& each) {
    return each.second.settings.json().contains("check");
  };
  if (request.check && !verdicts && !tasks.empty() &&
      std::none_of(tasks.begin(), tasks.end(), is_compared))
    triage.notes.emplace_back(
        "--check compared nothing: only the configs of an autotuner can be compared.");
  constexpr std::size_t kLogsListed = 8;  // a tuner may start a server for each task
  const std::vector<std::string> notes = log_notes(logs);
  if (!request.wants_json())
    triage.notes.insert(triage.notes.end(), notes.begin(),
                        notes.begin() + std::min<std::ptrdiff_t>(std::ssize(notes), kLogsListed));
  if (request.wants_json()) {
    Json report = triage_json(triage);
    report["bundle"] = result.bundle->native();
    report["logs"] = logs_json(logs);
    if (verdicts) report["verified"] = verify_json(*verdicts, catalogue)["tasks"];
    print_aside("\n" + dump_json(report) + "\n");
  } else {
    print_aside("\ntvtriage: " +
                triage_text(triage, result.bundle->native(), style_of(STDERR_FILENO)));
    if (verdicts)
      print_aside("\n" + verify_table(*verdicts, style_of(STDERR_FILENO)) +
                  cleaning_hint(bundle, *verdicts));
  }
}

// A server that is not Python has no hooks, so its output is all that can be recorded.
bool is_tuners_server(const fs::path& program) {
  for (const std::string& name : listed_by_tuners("device_logs", "server_programs")) {
    if (program.filename().native().starts_with(name)) return true;
  }
  return false;
}

std::vector<std::string> keeper_command(const std::string& invoked_as) {
  std::vector<std::string> words = {own_executable(invoked_as), std::string(kKeeperCommand)};
  for (const Tuner& tuner : tuners()) {
    if (!tuner.is_builtin) words.push_back(fs::absolute(tuner.folder));
  }
  return words;
}

// Hooks read these through `tvtriage.guarding`.
Json guard_settings(const std::optional<Device>& device) {
  Json settings = Json::object();
  if (!device) return settings;
  settings["targets"] = device->target_kinds;
  for (const auto& [key, limit] : {std::pair("shared_bytes", device->shared_bytes),
                                   std::pair("static_shared_bytes", device->static_shared_bytes),
                                   std::pair("threads", device->threads)}) {
    if (limit) settings["limits"][key] = limit->value;
  }
  return settings;
}

CaptureOptions options_of(const CaptureRequest& request) {
  CaptureOptions options{
      .output = request.output,
      .logs_output = request.log_output || is_tuners_server(request.command.front()),
      .recording = {.process = request.process,
                    .command = request.command,
                    .max_size = request.max_size ? parse_size(*request.max_size) : 0,
                    .notify = warn}};
  if (request.device) remember_device(*request.device, options.recording.environment);
  if (request.guard) options.requests["guard.json"] = guard_settings(request.device);
  if (request.check) options.requests["check.json"] = Json::object();
  if (!request.skip.empty()) options.requests["skip.json"] = configs_to_skip(request.skip);
  std::set<std::string> names;
  for (const std::string& text : request.remote_logs) {
    const RemoteLog& log = options.remote_logs.emplace_back(RemoteLog::parse(text));
    if (!names.insert(log.name).second) throw Error("--remote-log: '{}' is given twice", log.name);
  }
  return options;
}

}  // namespace

int run_keeper(std::span<char*> words) {
  for (const char* folder : words.first(words.size() - 1)) add_tuners(folder);
  LogMatcher matcher;
  keep_recording(words.back(),
                 {measure_resources, [&](Bundle& bundle) { matcher.update(bundle); }});
  return 0;
}

int run(const CaptureRequest& request, const Catalogue& catalogue) {
  if (request.command.empty())
    throw Error("capture needs a command, as in `tvtriage capture -- python tune.py`");
  LiveWarnings warnings(request, catalogue);
  CaptureOptions options = options_of(request);
  warnings.listen_to(options.recording);
  std::vector<LogSummary> logs;
  LogMatcher matcher;
  options.recording.analysis = {measure_resources,
                                [&](Bundle& bundle) { logs = matcher.update(bundle); }};
  options.recording.keeper_command = keeper_command(request.invoked_as);
  if (const std::string option = isolating_option(request.command); !option.empty())
    warn(fmt::format("python {} keeps the hooks out, so its candidates are not recorded", option));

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
