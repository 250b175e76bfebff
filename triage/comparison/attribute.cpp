#include "triage/comparison/attribute.h"

#include <algorithm>

#include "triage/comparison/circumstances.h"

namespace tvtriage {
namespace {

constexpr std::size_t kMaxOutcomes = 8;

struct Rules {
  std::vector<Attribution> found;
  std::int64_t errors = 0;  // failures that they miss, and passes that they match
};

Rules find_rules(const Samples& samples, const ComparedRows& compared, int outcome,
                 const std::vector<Stretch>& left_out) {
  Rules rules;
  for (const Row& row : compared.rows) {
    if (any_holds(left_out, row) == (row.outcome == Row::kPassed)) ++rules.errors;
  }
  for (std::size_t task = 0; task < compared.by_task.size(); ++task) {
    if (compared.by_task[task].failures == 0) continue;
    const std::optional<Attribution> rule =
        find_rule(samples, samples.tasks()[task], outcome, left_out);
    if (!rule) continue;
    rules.errors += rule->counts.errors() - rule->counts.failures;
    rules.found.push_back(*rule);
  }
  std::stable_sort(rules.found.begin(), rules.found.end(),
                   [](const Attribution& a, const Attribution& b) {
                     return a.counts.failures > b.counts.failures;
                   });
  return rules;
}

std::vector<Attribution> attribute_outcome(const Samples& samples, int outcome) {
  const ComparedRows compared(samples, outcome);
  Rules rules = find_rules(samples, compared, outcome, {});
  if (const std::optional<Attribution> device = find_device(samples, compared)) {
    if (rules.found.empty() || device->counts.errors() < rules.errors) return {*device};
  }
  std::vector<Stretch> stretches;
  std::vector<Attribution> moments;
  std::int64_t failures_in_them = 0;
  for (const Outage& outage : find_outages(samples, compared)) {
    stretches.push_back(outage.stretch);
    moments.push_back(outage.attribution);
    failures_in_them += outage.attribution.counts.failures_matching;
  }
  if (moments.empty()) return rules.found;
  const Rules outside = find_rules(samples, compared, outcome, stretches);
  // A sweep can hit many bad configs in a row, so outages must explain clearly more than config
  // rules alone.
  if (10 * (rules.errors - outside.errors) >= failures_in_them) {
    moments.insert(moments.end(), outside.found.begin(), outside.found.end());
    return moments;
  }
  // Config and time are confounded, so report the outage too if it fits as well as the rules.
  if (moments.front().counts.errors() <= rules.errors) rules.found.push_back(moments.front());
  return rules.found;
}

}  // namespace

std::map<int, std::vector<Attribution>> attribute(const Samples& samples) {
  std::map<int, std::int64_t> counts;
  for (const Row& row : samples.rows()) ++counts[row.outcome];
  if (counts.erase(Row::kPassed) == 0) return {};
  std::vector<std::pair<int, std::int64_t>> outcomes(counts.begin(), counts.end());
  std::stable_sort(outcomes.begin(), outcomes.end(),
                   [](const auto& a, const auto& b) { return a.second > b.second; });
  outcomes.resize(std::min(outcomes.size(), kMaxOutcomes));
  std::map<int, std::vector<Attribution>> found;
  for (const auto& [outcome, count] : outcomes)
    found[outcome] = attribute_outcome(samples, outcome);
  return found;
}

}  // namespace tvtriage
