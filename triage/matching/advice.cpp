#include "triage/matching/advice.h"

#include <algorithm>
#include <tuple>

namespace tvtriage {

RunContext context_of(const Task& task, std::optional<Step> step) {
  return {tuner_of(task), false, task.tuner, task.target.kind(), step};
}

const std::string* best_advice(const std::vector<AdviceCase>& cases, std::string_view situation,
                               const RunContext& context) {
  const auto allows = [](const auto& list, const auto& value) {
    return list.empty() || std::find(list.begin(), list.end(), value) != list.end();
  };
  const auto rank = [](const AdviceCase& each) {
    const bool has_other_conditions =
        !each.tuner_names.empty() || !each.backends.empty() || !each.steps.empty();
    return std::tuple(!each.situations.empty(), has_other_conditions, each.owner != nullptr);
  };
  const AdviceCase* best = nullptr;
  for (const AdviceCase& each : cases) {
    const bool fits = (each.owner == nullptr || each.owner == context.tuner) &&
                      allows(each.situations, situation) &&
                      allows(each.tuner_names, context.tuner_name) &&
                      allows(each.backends, context.backend) && allows(each.steps, context.step);
    if (fits && (best == nullptr || rank(each) > rank(*best))) best = &each;
  }
  return best == nullptr ? nullptr : &best->text;
}

}  // namespace tvtriage
