#include "replay/step_limits.h"

#include <algorithm>

namespace tvtriage {

StepLimits StepLimits::of(const Task& task, double least) {
  constexpr double kUsual = 30;
  constexpr double kLeastSetUp = 20;
  constexpr double kCostModel = 120;
  const auto limit = [&](const Json& component, double fallback) {
    const double seconds = number_member(component, "timeout_sec", fallback);
    return std::clamp(seconds, std::max(least, 0.001), 86'400.0);
  };
  const Json& runner = member(task.settings.json(), "runner");
  const double session = number_member(member(runner, "rpc_config"), "session_timeout_sec", 0);
  const double run = limit(runner, session > 0 ? session : kUsual);
  return {std::max(run, kLeastSetUp), run, limit(member(task.settings.json(), "builder"), kUsual),
          kCostModel};
}

double StepLimits::operator[](Step step) const {
  if (step == Step::kBuild) return build;
  if (step == Step::kCostModel) return cost_model;
  return step == Step::kRun || step == Step::kTime ? run : set_up;
}

}  // namespace tvtriage
