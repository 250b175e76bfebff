#include "triage/diagnosis/triage_builder.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include "base/text.h"
#include "triage/diagnosis/ranking.h"

namespace tvtriage {

void TriageBuilder::add_note(std::string note) {
  constexpr std::size_t kMaxNotes = 20;
  if (notes.size() >= kMaxNotes || std::find(notes.begin(), notes.end(), note) != notes.end()) {
    return;
  }
  notes.push_back(std::move(note));
}

std::string_view name_of(Status status) {
  constexpr std::array<std::string_view, 3> kNames = {"healthy", "inconclusive", "failures"};
  return kNames.at(static_cast<std::size_t>(status));
}

std::int64_t TriageBuilder::new_task(std::string_view name) {
  constexpr std::size_t kLongestName = 1000;
  if (++last_task_ <= kMaxTasks)
    tasks_.push_back(
        {name.empty() ? fmt::format("task {}", last_task_) : clip(name, kLongestName)});
  return last_task_;
}

void TriageBuilder::relate_to_tasks(Finding& finding) {
  const std::string& cause = finding.diagnosis.cause->id;
  for (const auto& [number, failures] : finding.count_by_task) {
    TaskSummary& summary = task(number);
    if (summary.counts.total == 0) continue;  // these are errors, not a tuner's candidates
    auto& causes = summary.failures_by_cause;
    auto known = std::find_if(causes.begin(), causes.end(),
                              [&](const auto& each) { return each.first == cause; });
    if (known == causes.end()) known = causes.emplace(known, cause, 0);
    known->second += failures;
    if (&summary != &tasks_.front()) finding.tasks.push_back(summary.name);
  }
}

std::string TriageBuilder::why_inconclusive() const {
  if (counts.total == 0) {
    return has_bundles ? "No candidate was recorded."
                       : "Nothing in the text was recognised, as a tuner's output or as an error.";
  }
  if (counts.unfinished > 0)
    return fmt::format("{} did not finish.", counted(counts.unfinished, "candidate"));
  if (incomplete) return "The run is incomplete.";
  if (counts.unreported > 0) {
    return fmt::format("The log does not say how {} ended; `tvtriage capture` would record that.",
                       counted(counts.unreported, "candidate"));
  }
  if (has_unread_parts) return "A part of the input is missing, or could not be understood.";
  return counts.passed() == 0 ? "No candidate passed." : "";
}

Triage TriageBuilder::finish(const Catalogue& catalogue) {
  if (findings.overflowed()) {
    notes.push_back(fmt::format("Past {} findings, the further errors of each cause share one.",
                                FindingCollector::kMaxFindings));
  }
  if (last_task_ > kMaxTasks)
    notes.push_back(fmt::format("Past {} tasks, the further ones share one row.", kMaxTasks));
  // That row is no one task, so it is empty only if the whole run is.
  tasks_.front().some_passed =
      std::any_of(tasks_.begin(), tasks_.end(), std::mem_fn(&TaskSummary::has_pass));

  Triage triage{counts, findings.take(catalogue), std::move(notes), incomplete};
  rank_findings(triage.findings, tasks_.front().some_passed,
                [this](std::int64_t number) -> const TaskSummary& { return task(number); });
  for (Finding& finding : triage.findings) relate_to_tasks(finding);
  const bool has_failures =
      std::any_of(triage.findings.begin(), triage.findings.end(),
                  [](const Finding& each) { return each.diagnosis.scope != Scope::kExpected; });
  triage.is_all_ignorable =
      has_failures &&
      std::all_of(triage.findings.begin(), triage.findings.end(), [](const Finding& each) {
        return each.safe_to_ignore || each.diagnosis.scope == Scope::kExpected;
      });
  if (!has_failures) triage.why_inconclusive = why_inconclusive();
  triage.status = has_failures                      ? Status::kFailures
                  : triage.why_inconclusive.empty() ? Status::kHealthy
                                                    : Status::kInconclusive;

  std::rotate(tasks_.begin(), tasks_.begin() + 1, tasks_.end());
  // Only a bundle knows of tasks that got no trials.
  std::erase_if(tasks_,
                [](const TaskSummary& each) { return each.id == 0 && each.counts.total == 0; });
  for (const TaskSummary& each : tasks_) {
    if (each.wall_time) triage.wall_time = triage.wall_time.value_or(WallTime()) += *each.wall_time;
  }
  triage.tasks = std::move(tasks_);
  triage.run_seconds = run_seconds;
  return triage;
}

}  // namespace tvtriage
