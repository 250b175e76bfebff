#include "replay/fix_trial.h"

#include "base/text.h"
#include "base/time_stamp.h"
#include "replay/channel.h"
#include "triage/matching/fix_rules.h"

namespace tvtriage {
namespace {

constexpr double kWaitSeconds = 30;
constexpr double kSurveySeconds = 120;

// A pass on this machine would say nothing of a fix for another.
bool lacks_device_of_run(const ReplayCase& replay_case, const ReplayOptions& options) {
  const bool ran_elsewhere = !replay_case.runner().is_null()
                                 ? !replay_case.task.settings.runs_locally()
                                 : !replay_case.candidate.device.address().empty();
  return ran_elsewhere && options.servers.by_tuner.empty();
}

NotRun no_device() {
  return NotRun("the run measured on a device, so pass --rpc or --tracker to try the fix there");
}

DeviceRecord survey_device(const ReplayCase& replay_case, ReplayOptions options) {
  use_tracker_of_run(replay_case, options);
  if (lacks_device_of_run(replay_case, options)) throw no_device();
  const ReplayBackend* backend = options.servers.find(replay_case.tuner);
  const Json server = backend != nullptr ? backend->server(replay_case) : Json();
  PythonChild child(options.python, replay_case, replay_case.program);
  try {
    return DeviceRecord(
        child.ask("survey_device", Deadline(kSurveySeconds), {{"server", server}}).facts);
  } catch (const NotRun&) {
    throw;
  } catch (const Error& error) {
    const std::vector<std::string_view> lines = split_lines(trim(error.what()));
    throw NotRun("cannot ask the device what it is ({}); restart its server if a kernel crashed it",
                 lines.empty() ? "" : clip(lines.back(), 200));
  }
}

// A value that ends in ":$PATH" goes before the present one.
std::string value_for_child(std::string value) {
  constexpr std::string_view kPath = "$PATH";
  const char* path = std::getenv("PATH");
  if (value.ends_with(kPath))
    value.replace(value.size() - kPath.size(), kPath.size(), path != nullptr ? path : "");
  return value;
}

void apply(const Fix& fix, ReplayCase& replay_case, ReplayOptions& options) {
  const Json& target = member(fix.changes, "target");
  const Json& settings = member(fix.changes, "settings");
  Task& task = replay_case.task;
  if (!target.is_null())
    task.target = code_of<FixRules>(*replay_case.tuner)->changed_target(task.target, target);
  Json changed = task.settings.json();
  if (!settings.is_null()) changed.merge_patch(settings);
  // The adapter applies this to the candidate, so it must see what is removed too.
  if (settings.contains("config")) changed["config"] = settings["config"];
  task.settings = Settings(std::move(changed));
  for (const auto& variable : member(fix.changes, "environment").items())
    options.python.variables[variable.key()] = value_for_child(plain_text(variable.value()));

  options.python.resample = fix.needs_new_candidates || replay_case.candidate.number == 0;
  options.python.rebuild = options.python.resample || !target.is_null() ||
                           settings.contains("builder") || replay_case.program.file_name.empty();
  options.checks = options.checks || fix.needs_check;
  if (!fix.needs_new_candidates) return;
  const auto limit = [&](std::string_view key) {
    const Amount value = Target(target).limit(key);
    return value ? std::optional(Limit{*value}) : std::nullopt;
  };
  options.limits_of_samples.shared_bytes = limit("max_shared_memory_per_block");
  options.limits_of_samples.threads = limit("max_threads_per_block");
}

}  // namespace

void use_tracker_of_run(const ReplayCase& replay_case, ReplayOptions& options) {
  const Json& tracker = replay_case.task.settings.tracker();
  const auto* protocol = code_of<ServerProtocol>(*replay_case.tuner);
  // Someone else's bundle must not choose whom we contact.
  if (!options.servers.by_tuner.empty() || tracker.is_null() || protocol == nullptr ||
      !options.python.own_capture)
    return;
  const Address address{text_member(tracker, "tracker_host"),
                        plain_text(member(tracker, "tracker_port"))};
  options.servers.by_tuner[replay_case.tuner->id] = protocol->make(
      {.tracker = address.text(), .key = replay_case.tracker_key(), .wait_seconds = kWaitSeconds});
}

FixTrial try_fix(Diagnosis diagnosis, ReplayOptions options, RecordedRun& run,
                 const StepLog::Listener& on_step) {
  const FixSubject subject = diagnosis.fix_subject;
  options.python.keeps_python = true;
  try {
    if (!diagnosis.fix && !subject.awaits_survey)
      throw NotRun("no fix is known for {}", diagnosis.cause->id);
    if (subject.task == 0) throw NotRun("the run ended before it had a task to try the fix on");
    if (!options.refusal.empty()) throw NotRun("{}", options.refusal);
    ReplayCase replay_case = run.replay_case(subject);
    if (replay_case.tuner == nullptr) throw NotRun("its task names no known tuner");
    DeviceRecord survey;
    if (!diagnosis.fix) {
      survey = survey_device(replay_case, options);
      run.reconsider(diagnosis, replay_case, survey);
      if (!diagnosis.fix)
        throw NotRun("the target fits the device, and no fix is known for {}", diagnosis.cause->id);
    }
    Fix& fix = *diagnosis.fix;
    apply(fix, replay_case, options);
    // A fix to the compiler is not for one device, and a check shows anywhere whether it works.
    if (!fix.needs_check) use_tracker_of_run(replay_case, options);
    options.only_builds = !fix.needs_check && lacks_device_of_run(replay_case, options);
    // The limits of new kernels, and a build that failed, can be checked without the device.
    if (options.only_builds && !fix.needs_new_candidates &&
        replay_case.candidate.step != Step::kBuild)
      throw no_device();

    Replayed replayed = Replayer(options, run, on_step).replay(replay_case);
    Attempt& attempt = replayed.attempts.front();
    attempt.fix = fix.changes;
    attempt.survey = survey;
    if (options.only_builds) attempt.notes.emplace_back("It was built, and not run on the device.");
    if (attempt.ran()) fix.verified = attempt.verdict == Verdict::kPassed;
    return {std::move(diagnosis), std::move(replayed)};
  } catch (const NotRun& obstacle) {
    const Attempt attempt{
        .candidate = subject.candidate, .time = seconds_since_1970(), .reason = obstacle.what()};
    return {std::move(diagnosis), {{attempt}}};
  }
}

}  // namespace tvtriage
