#include "triage/diagnosis/guard_notes.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.h"

namespace tvtriage {
namespace {

std::string rejections_text(const GuardCounts& counts) {
  std::vector<std::string> parts;
  for (const auto& [count, reason] :
       {std::pair(counts.for_cost_model, "that the cost model cannot read"),
        std::pair(counts.for_limits, "over the device's limits"),
        std::pair(counts.for_compiler, "that failed to compile"),
        std::pair(counts.for_result, "with a wrong result")}) {
    if (count > 0) parts.push_back(fmt::format("{} {}", with_commas(count), reason));
  }
  return fmt::format("The guard rejected {} of {}: {}. {} kept as failed candidates.",
                     with_commas(counts.rejected()), counted(counts.sampled, "sample"),
                     fmt::join(parts, ", and "),
                     counts.for_cost_model + counts.for_limits == 0 ? "They are" : "A few are");
}

}  // namespace

std::optional<GuardCounts> guard_counts(const Task& task) {
  const Json& guard = member(task.settings.json(), "guard");
  if (!guard.is_object()) return std::nullopt;
  const auto count = [&](std::string_view key) {
    return amount_of(member(guard, key)).value_or(0);
  };
  return GuardCounts{
      count("sampled"),           count("cost-model"), count("limits"),
      count("compile"),           count("result"),     guard.contains("lacks_limits"),
      text_member(guard, "fault")};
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
    total->for_compiler += counts->for_compiler;
    total->for_result += counts->for_result;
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
    notes.push_back(rejections_text(*total));
  }
  if (total && total->lacks_limits) {
    notes.emplace_back(
        "The guard could not learn how much shared memory the device has. Name the device with "
        "--device.");
  }
  return notes;
}

std::vector<std::string> check_notes(const std::map<std::int64_t, Task>& tasks) {
  std::vector<std::string> notes;
  std::int64_t compared = 0;
  for (const auto& [id, task] : tasks) {
    const Json& check = member(task.settings.json(), "check");
    const std::string obstacle = text_member(check, "obstacle");
    if (member(check, "wrong_winner") == true) {
      notes.push_back(fmt::format("Task {}: a wrong config was the fastest, so the run used it.",
                                  clip(task.name, 60)));
    }
    if (obstacle.empty()) {
      compared += amount_of(member(check, "compared")).value_or(0);
    } else {
      notes.push_back(
          fmt::format("Task {} was not checked: {}.", clip(task.name, 60), clip(obstacle, 200)));
    }
  }
  if (compared > 0)
    notes.push_back(
        fmt::format("--check compared the results of {}.", counted(compared, "config")));
  return notes;
}

}  // namespace tvtriage
