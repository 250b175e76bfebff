#include "triage/diagnosis/guard_notes.h"

#include <fmt/core.h>

#include "base/text.h"

namespace tvtriage {

std::optional<GuardCounts> guard_counts(const Task& task) {
  const Json& guard = member(task.settings.json(), "guard");
  if (!guard.is_object()) return std::nullopt;
  const auto count = [&](std::string_view key) {
    return amount_of(member(guard, key)).value_or(0);
  };
  return GuardCounts{count("sampled"), count("cost-model"), count("limits"),
                     guard.contains("lacks_limits"), text_member(guard, "fault")};
}

std::vector<std::string> guard_notes(const std::map<std::int64_t, Task>& tasks) {
  std::vector<std::string> notes;
  std::optional<GuardCounts> total;
  for (const auto& [id, task] : tasks) {
    const std::optional<GuardCounts> counts = guard_counts(task);
    if (!counts) continue;
    if (!total) total.emplace();
    total->sampled += counts->sampled;
    total->for_cost_model += counts->for_cost_model;
    total->for_limits += counts->for_limits;
    total->lacks_limits |= counts->lacks_limits;
    if (counts->rejected_all()) {
      notes.push_back(fmt::format(
          "Task {}: all rejected. The guard let none of its {} through, so it has no records.",
          clip(task.name, 60), counted(counts->sampled, "sample")));
    }
    if (!counts->fault.empty()) {
      notes.push_back(
          fmt::format("The guard turned itself off in task {}, after a fault of its own: {}",
                      clip(task.name, 60), clip(counts->fault, 200)));
    }
  }
  if (total && total->rejected() == 0) {
    notes.push_back(
        fmt::format("The guard rejected none of {}.", counted(total->sampled, "sample")));
  } else if (total) {
    notes.push_back(fmt::format(
        "The guard rejected {} of {}: {} that the cost model cannot read, and {} over the "
        "device's limits. A few are kept as failed candidates.",
        with_commas(total->rejected()), counted(total->sampled, "sample"),
        with_commas(total->for_cost_model), with_commas(total->for_limits)));
  }
  if (total && total->lacks_limits) {
    notes.emplace_back(
        "The guard could not learn how much shared memory the device has. Name the device with "
        "--device.");
  }
  return notes;
}

}  // namespace tvtriage
