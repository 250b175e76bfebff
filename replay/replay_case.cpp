#include "replay/replay_case.h"

#include "base/text.h"
#include "triage/diagnosis/saved_replays.h"
#include "triage/inspection/linkage.h"

namespace tvtriage {
namespace {

bool has_marker_of(const Tuner& tuner, const Bundle& bundle, const Candidate& candidate) {
  for (const auto& marker : member(tuner.manifest, "markers").items()) {
    if (contains(bundle.read(candidate.files, marker.key()), plain_text(marker.value())))
      return true;
  }
  return false;
}

bool failed_a_check(const Bundle& bundle, const Candidate& candidate) {
  for (const std::vector<Attempt>& attempts : saved_replays(bundle, candidate)) {
    for (const Attempt& each : attempts) {
      if (each.failure && each.failure->step == Step::kCheck) return true;
    }
  }
  return false;
}

}  // namespace

std::string ReplayCase::tracker_key() const {
  if (task.settings.runs_locally()) return "";
  return text_member(member(runner(), "rpc_config"), "tracker_key", candidate.device.key());
}

const Tuner* replaying_tuner(const Bundle& bundle, const Task& task, const Candidate& candidate) {
  if (const Tuner* named = tuner_of(task)) return named;
  for (const Tuner& tuner : tuners()) {
    if (!recorded_version(tuner, task).empty() || has_marker_of(tuner, bundle, candidate))
      return &tuner;
  }
  const std::optional<std::string> name = artifact_of(candidate);
  if (!name) return nullptr;
  const std::string bytes = bundle.read(candidate.files, *name);
  try {
    return builder_of(task, read_artifact(bytes));
  } catch (const Error&) {
    return nullptr;
  }
}

std::string recorded_version(const Tuner& tuner, const Task& task) {
  return text_member(task.settings.json(), tuner.module + "_version");
}

ReplayCase load_replay_case(const Bundle& bundle, Candidate of_task) {
  ReplayCase replay_case{.candidate = std::move(of_task)};
  const Candidate& candidate = replay_case.candidate;
  const Task& task = replay_case.task = bundle.task(candidate.task);
  const Tuner* tuner = replay_case.tuner = replaying_tuner(bundle, task, candidate);
  for (const Run& run : bundle.runs()) {
    if (run.id == task.run) replay_case.environment = run.environment;
  }
  Program& program =
      replay_case.program = {.entry = candidate.entry,
                             .arguments = candidate.arguments,
                             .device_type = task.device_type,
                             .target = task.target,
                             .launches = candidate.launches,
                             .version = tuner != nullptr ? recorded_version(*tuner, task) : ""};
  const std::optional<std::string> artifact = artifact_of(candidate);
  if (artifact) {
    program.file_name = fs::path(*artifact).filename();
    program.artifact = bundle.read(candidate.files, *artifact);
  }
  for (const auto& [name, file] : task.files) replay_case.files["task/" + name] = bundle.read(file);
  for (const auto& [name, file] : candidate.files) {
    if (is_message_file(name) || name == artifact) continue;
    const std::string& text = replay_case.files["candidate/" + name] = bundle.read(file);
    if (name.starts_with("source/device.")) program.sources[name] = text;
  }
  const bool failed_tuners_check =
      candidate.step == Step::kCheck && tuner != nullptr && candidate.outcome != Outcome::kPassed;
  replay_case.was_wrong = failed_tuners_check || failed_a_check(bundle, candidate);
  return replay_case;
}

bool has_code(const Candidate& candidate) {
  return std::any_of(candidate.files.begin(), candidate.files.end(),
                     [](const auto& file) { return !is_message_file(file.first); });
}

}  // namespace tvtriage
