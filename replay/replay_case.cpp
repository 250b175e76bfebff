#include "replay/replay_case.h"

#include "triage/diagnosis/saved_replays.h"

namespace tvtriage {

std::string ReplayCase::tracker_key() const {
  return text_member(member(setting("runner"), "rpc_config"), "tracker_key",
                     candidate.device.key());
}

ReplayCase load_replay_case(const Bundle& bundle, std::int64_t number) {
  ReplayCase replay_case{.candidate = bundle.candidate(number)};
  const Candidate& candidate = replay_case.candidate;
  const Task& task = replay_case.task = bundle.task(candidate.task);
  for (const Run& run : bundle.runs()) {
    if (run.id == task.run) replay_case.environment = run.environment;
  }
  const auto add_forms = [&](const std::string& folder, const Files& files) {
    for (const char* name : {"ir.json", "ir.py", "trace.json", "config.json", "workload.json",
                             "workload.py", "workload.pickle", "task.pickle", "builder.pickle",
                             "runner.pickle", "extractor.pickle"}) {
      if (files.contains(name)) replay_case.forms[folder + name] = bundle.read(files, name);
    }
  };
  add_forms("task/", task.files);
  add_forms("candidate/", candidate.files);

  Program& program =
      replay_case.program = {.entry = candidate.entry,
                             .arguments = candidate.arguments,
                             .device_type = task.device_type,
                             .target = task.target.json(),
                             .launches = candidate.launches.json(),
                             .tvm_version = text_member(task.settings.json(), "tvm_version")};
  if (const std::optional<std::string> artifact = artifact_of(candidate)) {
    program.file_name = fs::path(*artifact).filename();
    program.artifact = bundle.read(candidate.files, *artifact);
  }
  for (const std::string& name : names_under(candidate.files, "source/device."))
    program.sources[name] = bundle.read(candidate.files, name);
  for (const std::vector<Attempt>& attempts : saved_replays(bundle, candidate)) {
    for (const Attempt& each : attempts)
      replay_case.was_wrong |= each.failure && each.failure->step == Step::kCheck;
  }
  return replay_case;
}

bool has_code(const Candidate& candidate) {
  return std::any_of(candidate.files.begin(), candidate.files.end(),
                     [](const auto& file) { return !is_message_file(file.first); });
}

}  // namespace tvtriage
