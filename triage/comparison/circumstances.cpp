#include "triage/comparison/circumstances.h"

#include <algorithm>
#include <set>
#include <span>

namespace tvtriage {
namespace {

constexpr std::size_t kMaxOutages = 3;
constexpr std::int64_t kFailuresPerPass = 19;  // within an outage, at least
// The shortest outage when the same failure also occurs outside it.
constexpr std::int64_t kLeastAmongOthers = 30;

void count_match(const Row& row, Separation& counts) {
  ++(row.outcome == Row::kPassed ? counts.passes_matching : counts.failures_matching);
}

// Counts only tasks with both passes and failures. Otherwise a task that always fails would put the
// blame on the device or period that it ran in.
template <typename Matches>
bool is_beyond_chance(const ComparedRows& compared, Matches matches, double tests) {
  Separation counts;
  for (const Row& row : compared.rows) {
    if (compared.by_task[row.task].passes == 0 || compared.by_task[row.task].failures == 0)
      continue;
    ++(row.outcome == Row::kPassed ? counts.passes : counts.failures);
    if (matches(row)) count_match(row, counts);
  }
  return counts.is_beyond_chance(tests);
}

std::span<const Row> worst_stretch(std::span<const Row> rows, const std::vector<Outage>& known) {
  std::span<const Row> worst;
  std::int64_t most = 0;
  std::int64_t lead = 0;
  for (std::size_t start = 0, end = 0; end < rows.size();) {
    const Row& row = rows[end++];
    lead += row.outcome == Row::kPassed ? -kFailuresPerPass : 1;
    if (lead <= 0 || std::any_of(known.begin(), known.end(),
                                 [&](const Outage& each) { return each.stretch.holds(row); })) {
      lead = 0;
      start = end;
    } else if (lead > most) {
      most = lead;
      worst = rows.subspan(start, end - start);
    }
  }
  return worst;
}

}  // namespace

ComparedRows::ComparedRows(const Samples& samples, int outcome) : by_task(samples.tasks().size()) {
  for (const Row& row : samples.rows()) {
    if (row.outcome != outcome && row.outcome != Row::kPassed) continue;
    rows.push_back(row);
    for (Separation* counts : {&none, &by_task[row.task]})
      ++(row.outcome == outcome ? counts->failures : counts->passes);
  }
}

std::optional<Attribution> find_device(const Samples& samples, const ComparedRows& compared) {
  std::vector<Separation> by_device(samples.devices().size(), compared.none);
  for (const Row& row : compared.rows) count_match(row, by_device[row.device]);
  const auto worst = std::max_element(
      by_device.begin(), by_device.end(),
      [](const Separation& a, const Separation& b) { return a.gain() < b.gain(); });
  const auto device = static_cast<std::uint32_t>(worst - by_device.begin());
  const auto matches = [&](const Row& row) { return row.device == device; };
  // A faulty device may also pass some candidates.
  const bool is_clear = 5 * worst->failures_matching >= 4 * worst->failures;
  if (device == 0 || !is_clear ||
      !is_beyond_chance(compared, matches, static_cast<double>(by_device.size() - 1)))
    return std::nullopt;
  return Attribution{
      .basis = Attribution::Basis::kDevice, .counts = *worst, .device = samples.devices()[device]};
}

std::vector<Outage> find_outages(const Samples& samples, const ComparedRows& compared) {
  std::vector<Outage> outages;
  const auto size = static_cast<double>(compared.rows.size());
  while (outages.size() < kMaxOutages) {
    const std::span<const Row> rows = worst_stretch(compared.rows, outages);
    if (rows.empty()) break;
    const Stretch stretch{rows.front().position, rows.back().position};
    Separation counts = compared.none;
    std::set<std::uint32_t> tasks;
    for (const Row& row : rows) {
      count_match(row, counts);
      tasks.insert(row.task);
    }
    const bool lasts = stretch.last == compared.rows.back().position;
    const bool ends_several_tasks = lasts && tasks.size() > 1 && counts.is_beyond_chance(size);
    const auto matches = [&](const Row& row) { return stretch.holds(row); };
    if (!counts.is_sharp() && counts.failures_matching < kLeastAmongOthers) break;
    if (!ends_several_tasks && !is_beyond_chance(compared, matches, lasts ? size : size * size / 2))
      break;
    outages.push_back({stretch,
                       {.basis = Attribution::Basis::kMoment,
                        .counts = counts,
                        .unit = samples.unit(),
                        .first = stretch.first,
                        .last = lasts ? 0 : stretch.last}});
  }
  return outages;
}

}  // namespace tvtriage
