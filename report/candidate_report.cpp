#include "report/candidate_report.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.h"
#include "report/findings_report.h"
#include "report/inspection_report.h"
#include "report/run_report.h"

namespace tvtriage {
namespace {

constexpr std::string_view kListColumns = "{:>6}  {:<24}  {:>5}  {:<10}  {}{}";

bool is_overruled(const CandidateView& view) {
  return view.diagnosis && view.candidate.outcome != Outcome::kFailed;
}

std::string_view outcome_of(const CandidateView& view) {
  return name_of(is_overruled(view) ? Outcome::kFailed : view.candidate.outcome);
}

std::string result_text(const CandidateView& view) {
  const Candidate& candidate = view.candidate;
  const std::string at = candidate.step ? fmt::format("at {}", name_of(*candidate.step)) : "";
  if (is_overruled(view)) return view.diagnosis->cause->id + " in a replay";
  if (view.diagnosis) return fmt::format("{} {}", view.diagnosis->cause->id, at);
  if (candidate.step == Step::kBuild && artifact_of(candidate)) return "built, not run";
  return candidate.outcome == Outcome::kPassed && !candidate.run_seconds.empty()
             ? duration(mean(candidate.run_seconds))
             : at;
}

template <typename Items, typename Describe>
std::string listed(const Items& items, Describe describe) {
  std::vector<std::string> parts;
  parts.reserve(items.size());
  for (const auto& item : items) parts.push_back(describe(item));
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string steps_text(const Candidate& candidate) {
  std::string text;
  for (auto step = Step::kBuild; step <= Step::kCostModel;
       step = Step(static_cast<int>(step) + 1)) {
    const auto found = candidate.step_seconds.find(std::string(name_of(step)));
    if (found == candidate.step_seconds.end()) continue;
    text += fmt::format("{}{} {}", text.empty() ? "" : ", ", found->first, duration(found->second));
  }
  return text;
}

}  // namespace

std::string list_heading(Style style, bool with_build) {
  return style.strong(fmt::format(kListColumns, "N", "Task", "Trial", "Outcome",
                                  with_build ? "    Build  " : "", "Time or cause")) +
         "\n";
}

std::string list_line(const CandidateView& view, bool with_build) {
  const Candidate& candidate = view.candidate;
  std::string build;
  if (with_build) {
    const auto seconds = candidate.step_seconds.find("build");
    build = fmt::format("{:>9}  ",
                        seconds == candidate.step_seconds.end() ? "-" : duration(seconds->second));
  }
  return fmt::format(kListColumns, candidate.number, printable_line(clip(view.task.name, 60)),
                     candidate.trial ? std::to_string(*candidate.trial) : "-", outcome_of(view),
                     build, result_text(view)) +
         "\n";
}

Json list_json(const CandidateView& view) {
  const Candidate& candidate = view.candidate;
  Json json;
  json["number"] = candidate.number;
  json["task"] = candidate.task;
  json["trial"] = or_null(candidate.trial);
  json["outcome"] = name_of(candidate.outcome);
  json["step"] = candidate.step ? Json(name_of(*candidate.step)) : Json();
  json["run_seconds"] = candidate.run_seconds;
  json["step_seconds"] = candidate.step_seconds;
  json["task_name"] = view.task.name;
  json["cause"] = view.diagnosis ? Json(view.diagnosis->cause->id) : Json();
  json["scope"] = view.diagnosis ? Json(name_of(view.diagnosis->scope)) : Json();
  return json;
}

std::string candidate_text(const CandidateView& view, const Run& run, Style style) {
  const auto& [candidate, task, diagnosis, kernels, labels] = view;
  std::string text = style.strong(fmt::format("Candidate {}: {}, {}", candidate.number,
                                              outcome_of(view), result_text(view))) +
                     "\n";
  if (diagnosis) text += diagnosis_text(*diagnosis);
  if (diagnosis && diagnosis->example != 0) {
    text += prose_row(
        "Note",
        fmt::format(
            "An export left its files out. It failed like candidate {}, whose evidence this is.",
            diagnosis->example));
  }
  const std::string trial = candidate.trial ? fmt::format(", trial {}", *candidate.trial) : "";
  text += row("Task", fmt::format("{} ({}{})", task.name, task.tuner, trial));
  if (candidate.origin) {
    text += row("Origin", fmt::format("candidate {} of {}", candidate.origin->number,
                                      candidate.origin->bundle));
  }
  text += prose_row("Target", target_text(task.target));
  auto label = labels.begin();
  text += prose_row("Decisions", listed(candidate.decisions.items(), [&](const Decision& each) {
                      return *label++ + "=" + dump_json(each.value);
                    }));
  text += prose_row("Arguments", listed(candidate.arguments, [](const Argument& each) {
                      return fmt::format("{}[{}]", each.dtype, fmt::join(each.shape, ","));
                    }));
  text += row("Entry", candidate.entry) + kernels_text(kernels);
  text += prose_row("Device", key_values(candidate.device.json()));
  text += row("Steps", steps_text(candidate)) + row("Worker", describe(candidate.worker));
  text += prose_row("Files", listed(candidate.files, [](const auto& file) { return file.first; }));
  text += prose_row("Task files", listed(task.files, [](const auto& file) { return file.first; }));
  return fmt::format("{}\n{}\n{}", text, style.strong("Run"), run_text(run));
}

Json candidate_json(const CandidateView& view, const Run& run) {
  Json report = new_report();
  report["candidate"] = json_with_files(view.candidate);
  auto label = view.decision_labels.begin();
  for (Json& decision : report["candidate"]["decisions"]) {
    if (decision.is_object()) decision["label"] = *label;
    ++label;
  }
  report["task"] = json_with_files(view.task);
  report["run"] = json_with_files(run);
  report["kernels"] = kernels_json(view.kernels);
  std::vector<Finding> findings;
  if (view.diagnosis)
    findings.push_back({.diagnosis = *view.diagnosis,
                        .candidates = {view.candidate.number},
                        .count = 1,
                        .tasks = {view.task.name}});
  report["findings"] = findings_json(findings);
  return report;
}

}  // namespace tvtriage
