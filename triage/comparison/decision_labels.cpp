#include "triage/comparison/decision_labels.h"

#include <algorithm>

#include "bundle/tuner.h"
#include "triage/comparison/features.h"

namespace tvtriage {

DecisionLabels decision_labels(const Bundle& bundle, const Candidate& candidate) {
  const Task task = bundle.task(candidate.task);
  const Tuner* tuner = tuner_of(task);
  const auto* labeller = tuner != nullptr ? code_of<DecisionLabeller>(*tuner) : nullptr;
  return labeller != nullptr ? labeller->labels_of(bundle, task, candidate) : DecisionLabels();
}

std::string label_of(const std::string& feature, const DecisionLabels& labels) {
  const std::size_t index = std::min(feature.find('['), feature.size());
  const auto found = labels.find(feature.substr(0, index));
  return found == labels.end() ? feature : found->second + feature.substr(index);
}

std::vector<std::string> labels_in_order(const Decisions& decisions, const DecisionLabels& labels) {
  std::vector<std::string> in_order;
  DecisionNames names;
  for (const Json& each : decisions.json()) {
    const std::string given = text_member(each, "name");
    in_order.push_back(given.empty() ? label_of(names.next(text_member(each, "kind")), labels)
                                     : given);
  }
  return in_order;
}

void label_rules(std::vector<Attribution>& rules, const Samples& samples, int outcome,
                 const std::function<DecisionLabels(std::int64_t)>& labels_at) {
  constexpr std::size_t kMostLabelled = 200;
  for (Attribution& rule : std::span(rules).first(std::min(rules.size(), kMostLabelled))) {
    const auto task = std::find_if(samples.tasks().begin(), samples.tasks().end(),
                                   [&](const TaskSamples& each) { return each.name == rule.task; });
    if (rule.conditions.empty() || task == samples.tasks().end()) continue;
    const auto labels_of_first = [&](int wanted) {
      // An export keeps the files of few candidates.
      constexpr int kMostTried = 300;
      int tried = 0;
      for (const std::uint32_t row : task->rows) {
        if (samples.rows()[row].outcome != wanted) continue;
        DecisionLabels labels = labels_at(samples.rows()[row].position);
        if (!labels.empty() || ++tried == kMostTried) return labels;
      }
      return DecisionLabels();
    };
    const DecisionLabels of_failure = labels_of_first(outcome);
    if (of_failure.empty()) continue;
    const DecisionLabels of_pass = labels_of_first(Row::kPassed);
    for (Condition& condition : rule.conditions) {
      const std::string label = label_of(condition.feature, of_failure);
      if (of_pass.empty() || label == label_of(condition.feature, of_pass)) condition.label = label;
    }
  }
}

}  // namespace tvtriage
