#include "export/kit.h"

#include "replay/replay_case.h"
#include "replay/step_limits.h"

namespace tvtriage {
namespace {

// What a replay works out before it starts Python.
Json plan_for(const Tuner& tuner, const Task& task) {
  Json plan = {{"tuner", tuner.id}, {"version", recorded_version(tuner, task)}};
  const StepLimits limits = StepLimits::of(task);
  for (const Step step : {Step::kBuild, Step::kConnect, Step::kUpload, Step::kLoad, Step::kAllocate,
                          Step::kRun, Step::kCheck, Step::kTime, Step::kCostModel})
    plan["limits"][std::string(name_of(step))] = limits[step];
  return plan;
}

}  // namespace

FileTexts reproduction_kit(const Bundle& zip, const std::vector<std::int64_t>& kept,
                           const std::vector<std::int64_t>& examples) {
  FileTexts files;
  Json plans = Json::object();
  const auto add_tasks_of = [&](const std::vector<std::int64_t>& numbers) {
    for (const std::int64_t number : numbers) {
      const Candidate candidate = zip.candidate(number);
      const std::string id = std::to_string(candidate.task);
      if (plans.contains(id)) continue;
      const Task task = zip.task(candidate.task);
      const Tuner* tuner = replaying_tuner(zip, task, candidate);
      if (tuner == nullptr || !tuner->has_adapter()) continue;
      plans[id] = plan_for(*tuner, task);
      files.merge(python_for_replay(*tuner));
    }
  };
  add_tasks_of(examples);
  if (files.empty()) return files;
  add_tasks_of(kept);
  files.erase("replay_child.py");
  files.erase("tvtriage/child.py");
  files.erase("tvtriage/reduce_child.py");
  files.erase("tvtriage/verifying.py");
  files["tvtriage/tasks.json"] = dump_json(plans) + "\n";
  return files;
}

}  // namespace tvtriage
