#include "replay/reduce/trials.h"

#include <csignal>
#include "base/text.h"
#include "triage/matching/traceback.h"

namespace tvtriage {
namespace {

// Importing a tuner's optional parts can take minutes on a slow machine.
constexpr double kImportSeconds = 600;
constexpr double kSimplifySeconds = 60;
// A simpler variant that runs for this long is taken to hang. The script's last test has no such
// cut.
constexpr double kHangSeconds = 5;

Variant variant_in(const Json& json) {
  return {member(json, "state"), text_member(json, "script"),           member(json, "size"),
          member(json, "steps"), member(json, "checks_result") == true, text_member(json, "note")};
}

bool hung_in_run(const Candidate& candidate) {
  return candidate.step >= Step::kRun && candidate.step != Step::kCostModel &&
         (candidate.worker.timeout_seconds || candidate.outcome == Outcome::kUnfinished);
}

}  // namespace

Trials::Trials(const ReplayOptions& options, const ReplayCase& replay_case, RecordedRun& run,
               Step step)
    : options_(options),
      case_(replay_case),
      run_(run),
      step_(step),
      runs_on_device_(step == Step::kRun && (options.driver || !options.servers.by_tuner.empty())),
      limits_(options.timeout ? StepLimits::all(*options.timeout)
                              : StepLimits::of(replay_case.task)),
      child_(options.python, replay_case, replay_case.program) {
  const double hang_seconds = hung_in_run(replay_case.candidate) ? limits_[Step::kRun] : 0;
  const PythonReply reply = child_.ask_or_not_run(
      "begin_reducing", kImportSeconds,
      {{"step", name_of(step)}, {"runs_here", !runs_on_device_}, {"hang_seconds", hang_seconds}});
  can_reduce_ = reply.facts == true;
  version_ = reply.version;
}

Json Trials::ask(std::string_view request, Json arguments) {
  const double seconds = kImportSeconds + number_member(arguments, "seconds", 0);
  return child_
      .ask_or_not_run("reduce", seconds,
                      {{"request", request}, {"arguments", std::move(arguments)}})
      .facts;
}

std::vector<ReductionKind> Trials::reductions() {
  std::vector<ReductionKind> kinds;
  for (const Json& each : ask("reductions", Json::object()))
    kinds.push_back({text_member(each, "name"), member(each, "in_chunks") == true});
  return kinds;
}

std::vector<Variant> Trials::first_variants() {
  std::vector<Variant> variants;
  for (const Json& each : ask("first_variants", Json::object()))
    variants.push_back(variant_in(each));
  return variants;
}

std::int64_t Trials::count(std::size_t reduction, const Variant& variant) {
  return ask("count", {{"reduction", reduction}, {"state", variant.state}});
}

std::optional<Variant> Trials::simpler(std::size_t reduction, const Variant& variant,
                                       std::int64_t start, std::int64_t stop) {
  const Json made = ask("simpler", {{"reduction", reduction},
                                    {"state", variant.state},
                                    {"start", start},
                                    {"stop", stop},
                                    {"seconds", kSimplifySeconds}});
  return made.is_object() ? std::optional(variant_in(made)) : std::nullopt;
}

double Trials::seconds_for_try(bool is_patient) const {
  const Candidate& candidate = case_.candidate;
  const bool hangs = candidate.worker.timeout_seconds || hung_in_run(candidate);
  // A try of the run also builds, and so may the reference.
  const double whole = limits_[step_] + (step_ == Step::kRun ? 2 * limits_[Step::kBuild] : 0);
  return hangs && !is_patient ? std::min(whole, kHangSeconds) : whole;
}

TryOutcome Trials::run(const Variant& variant, bool is_patient,
                       const std::vector<std::string>& disabled_passes) {
  if (runs_on_device_) return run_on_device(variant);
  const Json done = ask("try_script", {{"script", variant.script},
                                       {"disabled", disabled_passes},
                                       {"seconds", seconds_for_try(is_patient)}});
  Failure failure{.error = text_member(done, "error"),
                  .output = text_member(done, "output"),
                  .ending = member(done, "ending").get<ProcessEnd>(),
                  .context = context_of(case_.task)};
  if (failure.error.empty() && !failure.ending.known()) return {};
  if (const std::string step = text_member(done, "step"); !step.empty())
    failure.step = step_named(step);
  // The script's own alarm.
  if (failure.ending.signal == "SIGALRM") failure.ending = {.timeout_seconds = limits_[Step::kRun]};
  return {std::move(failure), text_member(done, "pass")};
}

TryOutcome Trials::run_on_device(const Variant& variant) {
  const Json files =
      ask("candidate_files", {{"script", variant.script}, {"seconds", kSimplifySeconds}});
  if (!files.is_object()) return {Failure{.error = "its script does not load"}};
  ReplayCase simpler = case_;
  std::erase_if(simpler.files, [](const auto& file) { return !file.first.ends_with(".pickle"); });
  simpler.files.merge(files.get<FileTexts>());
  simpler.was_wrong = false;
  ReplayOptions options = options_;
  options.python.rebuild = options.python.keeps_python = true;
  options.checks = variant.checks_result;
  const Attempt attempt = Replayer(options, run_, {}).replay(simpler).attempts.front();
  if (attempt.ran()) return {attempt.failure};
  // Unless the device is at fault, only this variant cannot be tried.
  if (attempt.diagnosis) throw NotRun("{}", attempt.reason);
  return {Failure{.error = attempt.reason}};
}

TryOutcome Trials::run_alone(const std::string& script) {
  const TempDir folder;
  write_file(folder.path() / "test_bug.py", script);
  std::map<std::string, std::string> variables = child_.variables();
  variables["TMPDIR"] = folder.path();
  ContainedProcess process(
      {.words = {child_.python(), folder.path() / "test_bug.py"}, .variables = variables}, folder);
  const bool hangs_in_compiler = step_ != Step::kRun && case_.candidate.worker.timeout_seconds;
  const Deadline deadline(seconds_for_try(true) +
                          (hangs_in_compiler ? kHangSeconds : kImportSeconds));
  const std::optional<ExitStatus> status = process.wait(deadline);
  if (status && status->ok()) return {};
  Failure failure{.context = context_of(case_.task)};
  if (!status || status->signal == SIGALRM) {
    failure.ending.timeout_seconds = deadline.limit();
  } else if (status->signal == 0 && status->code == 1) {
    const std::string output = process.output();
    const std::size_t start = std::min(output.find(kTracebackHeader), output.size());
    failure.output = output.substr(0, start);
    failure.error = output.substr(start);
  } else {
    failure.ending = process_end_of(*status);
    failure.output = process.output();
  }
  return {std::move(failure)};
}

Json Trials::explain(const Variant& variant) {
  return ask("explain", {{"script", variant.script}, {"seconds", kSimplifySeconds}});
}

std::string Trials::final_script(const Variant& variant, const std::vector<std::string>& heading,
                                 std::optional<std::size_t> culprit) {
  return plain_text(
      ask("final_script",
          {{"state", variant.state}, {"heading", heading}, {"culprit", or_null(culprit)}}));
}

std::string Trials::failing_pass() {
  const double seconds = limits_[Step::kBuild];
  return child_.ask_or_not_run("failing_pass", kImportSeconds + seconds, {{"seconds", seconds}})
      .detail;
}

}  // namespace tvtriage
