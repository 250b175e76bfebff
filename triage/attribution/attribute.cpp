#include "triage/attribution/attribute.h"

#include <algorithm>
#include <span>

#include "triage/attribution/rule_search.h"

namespace tvtriage {
namespace {

constexpr std::size_t kMaxOutcomes = 8;

// The passes and failures of the tasks that have such failures: other tasks prove nothing.
struct Trials {
  std::vector<Row> rows;
  std::vector<Separation> by_task;
  Separation none;  // of a test that matches nothing

  Trials(const Samples& samples, int outcome) : by_task(samples.tasks().size()) {
    for (const Row& row : samples.rows()) {
      if (row.outcome == outcome) ++by_task[row.task].failures;
      if (row.outcome == Row::kPassed) ++by_task[row.task].passes;
    }
    for (const Row& row : samples.rows()) {
      if (by_task[row.task].failures == 0 ||
          (row.outcome != outcome && row.outcome != Row::kPassed))
        continue;
      rows.push_back(row);
      ++(row.outcome == outcome ? none.failures : none.passes);
    }
  }

  // Tasks that never pass would make any device or time that they have to themselves look guilty.
  template <typename Matches>
  bool is_beyond_chance(Matches matches, double tests) const {
    Separation counts;
    for (const Row& row : rows) {
      if (by_task[row.task].passes == 0) continue;
      ++(row.outcome == Row::kPassed ? counts.passes : counts.failures);
      if (matches(row))
        ++(row.outcome == Row::kPassed ? counts.passes_matching : counts.failures_matching);
    }
    return counts.is_beyond_chance(tests);
  }
};

std::optional<Attribution> find_device(const Samples& samples, const Trials& trials) {
  std::vector<Separation> by_device(samples.devices().size(), trials.none);
  for (const Row& row : trials.rows) {
    ++(row.outcome == Row::kPassed ? by_device[row.device].passes_matching
                                   : by_device[row.device].failures_matching);
  }
  const auto worst = std::max_element(
      by_device.begin(), by_device.end(),
      [](const Separation& a, const Separation& b) { return a.gain() < b.gain(); });
  const auto device = static_cast<std::uint32_t>(worst - by_device.begin());
  const auto matches = [&](const Row& row) { return row.device == device; };
  if (device == 0 || !worst->is_sharp() ||
      !trials.is_beyond_chance(matches, static_cast<double>(by_device.size() - 1)))
    return std::nullopt;
  return Attribution{
      .basis = Attribution::Basis::kDevice, .counts = *worst, .device = samples.devices()[device]};
}

// The stretch in which failures outnumber passes by the most.
std::span<const Row> worst_stretch(std::span<const Row> rows) {
  std::span<const Row> worst;
  std::int64_t most = 0;
  std::int64_t lead = 0;
  for (std::size_t start = 0, end = 0; end < rows.size();) {
    lead += rows[end++].outcome == Row::kPassed ? -1 : 1;
    if (lead > most) {
      most = lead;
      worst = rows.subspan(start, end - start);
    } else if (lead <= 0) {
      lead = 0;
      start = end;
    }
  }
  return worst;
}

std::optional<Attribution> find_moment(const Samples& samples, const Trials& trials) {
  const std::span<const Row> stretch = worst_stretch(trials.rows);
  Separation counts = trials.none;
  for (const Row& row : stretch)
    ++(row.outcome == Row::kPassed ? counts.passes_matching : counts.failures_matching);
  const std::int64_t first = stretch.front().position;
  const std::int64_t last = stretch.back().position;
  const bool lasts = last == trials.rows.back().position;
  const auto size = static_cast<double>(trials.rows.size());
  const auto matches = [&](const Row& row) {
    return row.position >= first && row.position <= last;
  };
  // A search drifts too, so a moment has to be clearer than a rule.
  const bool is_clear = counts.is_sharp() && 10 * counts.errors() <= counts.failures;
  if (!is_clear || !trials.is_beyond_chance(matches, lasts ? size : size * size / 2))
    return std::nullopt;
  const bool lasts_in_all_tasks =
      lasts && std::none_of(samples.rows().begin(), samples.rows().end(), [&](const Row& row) {
        return row.position > last && row.outcome == Row::kPassed;
      });
  return Attribution{.basis = Attribution::Basis::kMoment,
                     .counts = counts,
                     .unit = samples.unit(),
                     .first = first,
                     .last = lasts_in_all_tasks ? 0 : last};
}

std::vector<Attribution> attribute_outcome(const Samples& samples, int outcome) {
  const Trials trials(samples, outcome);
  std::vector<Attribution> rules;
  std::int64_t unexplained = 0;
  for (std::size_t task = 0; task < trials.by_task.size(); ++task) {
    const Separation& counts = trials.by_task[task];
    if (counts.failures == 0 || counts.passes == 0) continue;
    const std::optional<Attribution> rule = find_rule(samples, samples.tasks()[task], outcome);
    unexplained += rule ? rule->counts.errors() : counts.failures;
    if (rule) rules.push_back(*rule);
  }
  for (const std::optional<Attribution>& other :
       {find_device(samples, trials), find_moment(samples, trials)}) {
    if (other && other->counts.errors() < unexplained) return {*other};
    // Configs and circumstances went together, and nothing tells which it was.
    if (other && other->counts.errors() == unexplained) {
      rules.push_back(*other);
      return rules;
    }
  }
  std::stable_sort(rules.begin(), rules.end(), [](const Attribution& a, const Attribution& b) {
    return a.counts.failures > b.counts.failures;
  });
  return rules;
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
