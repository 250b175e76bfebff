#include "report/task_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include <set>
#include "base/text.h"

namespace tvtriage {
namespace {

constexpr std::size_t kTasksNamed = 5;
constexpr std::size_t kNameWidth = 32;

constexpr std::array<std::pair<const char*, double WallTime::*>, 4> kUsesOfTime = {
    {{"search", &WallTime::search},
     {"build", &WallTime::build},
     {"waiting", &WallTime::waiting},
     {"running", &WallTime::running}}};

double to_milliseconds(double seconds) { return std::round(seconds * 1e3) / 1e3; }

Json uses_json(const WallTime& time) {
  Json json;
  for (const auto& [name, use] : kUsesOfTime) json[name] = to_milliseconds(time.*use);
  return json;
}

// "a, b and 3 more".
template <typename Wanted>
std::string names_of(const std::vector<TaskSummary>& tasks, Wanted wanted) {
  std::vector<std::string> names;
  std::set<std::string_view> seen;  // merged runs repeat their names
  std::size_t count = 0;
  for (const TaskSummary& task : tasks) {
    if (wanted(task) && seen.insert(task.name).second && ++count <= kTasksNamed)
      names.push_back(clip(task.name, 60));
  }
  return fmt::format("{}{}", fmt::join(names, ", "),
                     count > kTasksNamed ? fmt::format(" and {} more", count - kTasksNamed) : "");
}

std::vector<const TaskSummary*> worst_tasks(const std::vector<TaskSummary>& tasks,
                                            std::size_t count) {
  std::vector<const TaskSummary*> chosen;
  chosen.reserve(tasks.size());
  for (const TaskSummary& task : tasks) chosen.push_back(&task);
  const auto state = [](const TaskSummary* task) {
    return std::tuple(task->is_empty(), task->counts.total == 0, task->counts.failed);
  };
  std::stable_sort(chosen.begin(), chosen.end(),
                   [&](const TaskSummary* a, const TaskSummary* b) { return state(a) > state(b); });
  chosen.resize(std::min(count, chosen.size()));
  std::sort(chosen.begin(), chosen.end());
  return chosen;
}

}  // namespace

Json tasks_json(const std::vector<TaskSummary>& tasks) {
  Json all = Json::array();
  for (const TaskSummary& task : tasks) {
    Json& json = all.emplace_back(Json{{"name", task.name},
                                       {"total", task.counts.total},
                                       {"passed", task.counts.passed()},
                                       {"failed", task.counts.failed},
                                       {"best", nullptr},
                                       {"causes", Json::object()},
                                       {"wall_seconds", nullptr}});
    if (task.best.candidate != 0)
      json["best"] = {{"candidate", task.best.candidate}, {"seconds", task.best.seconds}};
    for (const auto& [cause, count] : task.failures_by_cause) json["causes"][cause] = count;
    if (task.wall_time) json["wall_seconds"] = uses_json(*task.wall_time);
  }
  return all;
}

Json wall_time_json(const Triage& triage) {
  if (!triage.wall_time) return nullptr;
  Json json = uses_json(*triage.wall_time);
  json["other"] = to_milliseconds(std::max(0.0, triage.run_seconds - triage.wall_time->total()));
  return json;
}

std::string idle_tasks_text(const Triage& triage) {
  if (triage.tasks.size() < 2) return "";
  const std::string empty = names_of(triage.tasks, std::mem_fn(&TaskSummary::is_empty));
  const std::string untried =
      names_of(triage.tasks, [](const TaskSummary& task) { return task.counts.total == 0; });
  return std::string(trim((empty.empty() ? "" : "Nothing passed in " + empty + ". ") +
                          (untried.empty() ? "" : "No trials went to " + untried + ".")));
}

std::string wall_time_text(const Triage& triage) {
  if (!triage.wall_time || triage.run_seconds <= 0) return "";
  std::vector<std::string> parts;
  const Json uses = wall_time_json(triage);
  for (const auto& use : uses.items()) {
    parts.push_back(
        fmt::format("{} {:.0f}%", use.key(), 100 * use.value().get<double>() / triage.run_seconds));
  }
  return fmt::format("Wall time {}: {}.", duration(triage.run_seconds), fmt::join(parts, ", "));
}

std::string task_remark(const TaskSummary& task) {
  if (task.counts.total == 0) return "no trials";
  std::vector<std::string> parts;
  parts.reserve(task.failures_by_cause.size() + 2);
  for (const auto& [cause, count] : task.failures_by_cause)
    parts.push_back(fmt::format("{} {}", cause, count));
  if (task.counts.unfinished > 0)
    parts.push_back(fmt::format("unfinished {}", task.counts.unfinished));
  if (task.counts.unreported > 0)
    parts.push_back(fmt::format("no outcome {}", task.counts.unreported));
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string task_table(const Triage& triage, Style style, std::size_t rows) {
  // One row of a log with no best time would only repeat the counts.
  const bool says_nothing =
      triage.tasks.size() == 1 && triage.tasks[0].id == 0 && triage.tasks[0].best.candidate == 0;
  if (triage.tasks.empty() || says_nothing) return "";
  const std::vector<const TaskSummary*> shown = worst_tasks(triage.tasks, rows);
  std::size_t width = 4;
  for (const TaskSummary* task : shown) width = std::clamp(task->name.size(), width, kNameWidth);
  const auto line = [&](std::string_view name, const auto&... cells) {
    const std::string text =
        fmt::format("{:<{}}  ", printable_line(clip(name, kNameWidth)), width) +
        fmt::format("{:>6}  {:>6}  {:>6}  {:>9}  {:>9}  {}", cells...);
    return text.substr(0, text.find_last_not_of(' ') + 1);
  };
  std::string text =
      "\n" + style.strong(line("Task", "Trials", "Passed", "Failed", "Best", "Candidate", "")) +
      "\n";
  for (const TaskSummary* task : shown) {
    const auto& [candidate, seconds] = task->best;
    text += line(task->name, task->counts.total, task->counts.passed(), task->counts.failed,
                 candidate != 0 ? duration(seconds) : "-",
                 candidate != 0 ? std::to_string(candidate) : "-",
                 printable_line(clip(task_remark(*task), 60))) +
            "\n";
  }
  if (shown.size() < triage.tasks.size()) {
    text += fmt::format("And {} more, which `tvtriage triage --all` shows.\n",
                        triage.tasks.size() - shown.size());
  }
  const std::string time = wall_time_text(triage);
  return time.empty() ? text : text + time + "\n";
}

}  // namespace tvtriage
