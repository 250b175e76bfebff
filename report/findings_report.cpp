#include "report/findings_report.h"

#include <algorithm>
#include <span>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include "base/text.h"
#include "report/attribution_report.h"
#include "report/recurrence_report.h"
#include "report/task_report.h"
#include "triage/diagnosis/reduction.h"

namespace tvtriage {
namespace {

// Chosen so that a report, with its one-line findings, fits in 50 lines.
constexpr std::size_t kLinesInFull = 40;
constexpr std::size_t kMaxBrief = 7;
constexpr std::size_t kMaxPatterns = 2;
constexpr std::size_t kTaskRows = 6;
constexpr std::size_t kTaskRowsAlone = 35;
constexpr std::size_t kMostTasksNamed = 6;

Json finding_json(const Finding& finding) {
  const Diagnosis& diagnosis = finding.diagnosis;
  Json json;
  json["cause"] = diagnosis.cause->id;
  json["title"] = diagnosis.cause->title;
  json["scope"] = name_of(diagnosis.scope);
  json["confidence"] = name_of(diagnosis.confidence);
  if (diagnosis.symptom != nullptr) json["symptom"] = diagnosis.symptom->id;
  if (diagnosis.cut_off) json["cut_off"] = true;
  json["count"] = finding.count;
  json["candidates"] = finding.candidates;
  json["tasks"] = finding.tasks;
  if (finding.safe_to_ignore) json["safe_to_ignore"] = true;
  json["facts"] = diagnosis.facts;
  json["evidence"] = Json::array();
  for (const Evidence& evidence : diagnosis.evidence) {
    json["evidence"].push_back({{"where", evidence.where}, {"text", evidence.text}});
  }
  json["attribution"] = Json::array();
  for (const Attribution& each : finding.attributions)
    json["attribution"].push_back(attribution_json(each));
  for (const Recurrence& each : finding.recurrences)
    json["recurrence"].push_back(recurrence_json(each));
  json["advice"] = diagnosis.advice;
  if (diagnosis.reduction) json["reduction"] = *diagnosis.reduction;
  if (!diagnosis.fix) return json;
  json["fix"] = diagnosis.fix->changes;
  json["fix_lines"] = diagnosis.fix->lines;
  if (diagnosis.fix->verified) json["fix_verified"] = *diagnosis.fix->verified;
  return json;
}

std::string heading(const Finding& finding, const Triage& triage, Style style) {
  const Diagnosis& diagnosis = finding.diagnosis;
  const std::string& id = diagnosis.cause->id;
  return fmt::format(
      "{}: {}{}",
      diagnosis.scope == Scope::kExpected || finding.safe_to_ignore ? style.strong(id)
                                                                    : style.bad(id),
      finding.count == 0 ? "the run itself"
                         : counted(finding.count, triage.counts_errors ? "error" : "candidate"),
      qualifiers_text(finding));
}

std::string tasks_text(const std::vector<std::string>& tasks) {
  std::vector<std::string> names;
  for (const std::string& name : std::span(tasks).first(std::min(tasks.size(), kMostTasksNamed)))
    names.push_back(clip(name, 60));
  const std::size_t more = tasks.size() - names.size();
  return fmt::format("{}{}", fmt::join(names, ", "),
                     more > 0 ? fmt::format(" and {} more", more) : "");
}

std::string patterns_text(std::span<const Attribution> attributions, Length length) {
  const std::size_t shown =
      length == Length::kAll ? attributions.size() : std::min(attributions.size(), kMaxPatterns);
  std::string text;
  for (const Attribution& each : attributions.first(shown))
    text += prose_row(text.empty() ? "Pattern" : "", attribution_text(each));
  if (shown < attributions.size())
    text += row("", fmt::format("and {} more, which --all shows", attributions.size() - shown));
  return text;
}

std::string finding_text(const Finding& finding, const Triage& triage, std::string_view input,
                         Style style, Length length) {
  const Diagnosis& diagnosis = finding.diagnosis;
  std::string text = "\n" + heading(finding, triage, style) + "\n";
  text +=
      paragraph(diagnosis.cut_off && !diagnosis.known() ? "The error is cut off before its cause."
                                                        : diagnosis.cause->title + ".",
                2);
  if (!triage.counts_errors) {
    text += row("Candidates",
                number_ranges(finding.candidates, finding.count - finding.candidates.size()));
  }
  if (triage.tasks.size() != 1) text += prose_row("Tasks", tasks_text(finding.tasks));
  text += patterns_text(finding.attributions, length) + recurrence_rows(finding.recurrences);
  Diagnosis shown = diagnosis;
  if (finding.safe_to_ignore)
    shown.advice = fmt::format("{} To look into it: {}", kSafeToIgnore, shown.advice);
  constexpr std::string_view kPlaceholder = " BUNDLE";
  for (std::size_t at = shown.advice.rfind(kPlaceholder);
       at != std::string::npos && at > 0 && triage.of_one_bundle;
       at = shown.advice.rfind(kPlaceholder, at - 1))
    shown.advice.replace(at, kPlaceholder.size(), " " + shell_quote(input));
  if (finding.safe_to_ignore) shown.fix.reset();
  text += diagnosis_text(shown);
  if (shown.fix && !shown.fix->verified && shown.fix_subject.task != 0 && triage.of_one_bundle) {
    text += row("Try it", fmt::format("tvtriage replay {} --fix --cause {}", shell_quote(input),
                                      diagnosis.cause->id));
  }
  if (finding.count > 0 && triage.of_one_bundle && diagnosis.scope == Scope::kExpected) {
    text += row("Look closer",
                fmt::format("tvtriage show {} {}", shell_quote(input), finding.example()));
  } else if (finding.count > 0 && triage.of_one_bundle) {
    text += row("Look closer", fmt::format("tvtriage show {0} {1}; tvtriage replay {0} {1}",
                                           shell_quote(input), finding.example()));
  }
  return text;
}

std::string brief_text(std::span<const Finding> findings, const Triage& triage, Style style) {
  if (findings.empty()) return "";
  std::string text = "\n";
  for (const Finding& finding : findings.first(std::min(findings.size(), kMaxBrief))) {
    const std::vector<Evidence>& evidence = finding.diagnosis.evidence;
    text += heading(finding, triage, style);
    text +=
        evidence.empty() ? "\n" : fmt::format(": {}\n", printable_line(clip(evidence[0].text, 50)));
  }
  if (findings.size() > kMaxBrief)
    text += fmt::format("And {} more. ", findings.size() - kMaxBrief);
  return text + "`tvtriage triage --all` shows each finding in full.\n";
}

std::size_t lines_in(std::string_view text) { return std::count(text.begin(), text.end(), '\n'); }

}  // namespace

std::string qualifiers_text(const Finding& finding) {
  const Diagnosis& diagnosis = finding.diagnosis;
  std::vector<std::string_view> parts;
  if (diagnosis.scope == Scope::kSetup) parts.emplace_back("a fault of the set-up");
  if (diagnosis.scope == Scope::kExpected) parts.emplace_back("normal in a search");
  if (diagnosis.known() && diagnosis.confidence != Confidence::kCertain) {
    parts.emplace_back(diagnosis.confidence == Confidence::kLikely ? "the likely cause"
                                                                   : "one possible cause");
  }
  if (finding.safe_to_ignore) parts.emplace_back("safe to ignore");
  return parts.empty() ? "" : fmt::format(" ({})", fmt::join(parts, "; "));
}

Json findings_json(const std::vector<Finding>& findings) {
  Json json = Json::array();
  for (const Finding& finding : findings) json.push_back(finding_json(finding));
  return json;
}

std::string verdict_text(const Triage& triage) {
  if (triage.status == Status::kFailures) return triage.findings.front().diagnosis.cause->title;
  return triage.status == Status::kHealthy ? "The run is healthy"
                                           : "There is too little evidence to call the run healthy";
}

std::string status_text(const Triage& triage) {
  std::string reason = triage.why_inconclusive;
  if (triage.status == Status::kHealthy) {
    reason = triage.counts.failed == 0 ? "Every candidate passed."
                                       : "The only failures are a normal part of a search.";
  }
  if (triage.is_all_ignorable) reason = "They are all rare, and safe to ignore.";
  const std::string details(trim(reason + " " + idle_tasks_text(triage)));
  return std::string(trim(fmt::format("Status: {}. {}", name_of(triage.status), details)));
}

std::string counts_text(const Triage& triage) {
  const Counts& counts = triage.counts;
  if (counts.total == 0) return "no candidates";
  if (triage.counts_errors) return counted(counts.total, "error");
  std::string text = fmt::format("{}, {} passed, {} failed", counted(counts.total, "candidate"),
                                 counts.passed(), counts.failed);
  if (counts.unfinished > 0) text += fmt::format(", {} unfinished", counts.unfinished);
  if (counts.unreported > 0) text += fmt::format(", {} with no outcome given", counts.unreported);
  return text;
}

Json counts_json(const Counts& counts) {
  return {{"total", counts.total},
          {"failed", counts.failed},
          {"unfinished", counts.unfinished},
          {"unreported", counts.unreported}};
}

Json triage_json(const Triage& triage) {
  Json report = new_report();
  report["status"] = name_of(triage.status);
  if (triage.status == Status::kInconclusive) report["reason"] = triage.why_inconclusive;
  report["candidates"] = counts_json(triage.counts);
  report["tasks"] = tasks_json(triage.tasks);
  report["wall_seconds"] = wall_time_json(triage);
  report["findings"] = findings_json(triage.findings);
  report["notes"] = triage.notes;
  report["incomplete"] = triage.incomplete;
  return report;
}

std::string diagnosis_text(const Diagnosis& diagnosis) {
  std::string text;
  for (const Evidence& evidence : diagnosis.evidence) {
    text += row(text.empty() ? "Evidence" : "",
                fmt::format("[{}] {}", evidence.where, clip(evidence.text, 300)));
  }
  Json facts = diagnosis.facts;
  // The evidence and the advice spell these out.
  for (const char* key : {"limit_source", "corrected_target"}) facts.erase(key);
  text += row("Facts", key_values(facts));
  if (diagnosis.reduction) text += prose_row("Reduced", diagnosis.reduction->title);
  if (diagnosis.symptom != nullptr) text += row("Seen as", diagnosis.symptom->id);
  return text + prose_row("Next", diagnosis.advice) +
         (diagnosis.fix ? fix_text(*diagnosis.fix) : "");
}

std::string_view fix_status(const Fix& fix) {
  if (!fix.verified) return "Not tried yet. For the script:";
  return *fix.verified ? "Verified: with it, a candidate got past this failure. For the script:"
                       : "This was tried, and did not work:";
}

std::string script_text(const std::vector<std::string>& lines) {
  // Python minds indentation, so they start at the margin.
  std::string text;
  for (const std::string& line : lines) text += printable_line(line) + "\n";
  return text;
}

std::string fix_text(const Fix& fix) {
  return row("Fix", fix_status(fix)) + script_text(fix.lines);
}

std::string finding_text(const Finding& finding, Style style) {
  return finding_text(finding, Triage(), "", style, Length::kAll);
}

std::string triage_text(const Triage& triage, std::string_view input, Style style, Length length) {
  std::string text = style.strong(fmt::format("{}: {}", input, counts_text(triage))) + "\n";
  text += paragraph(status_text(triage));
  if (triage.unchecked == Triage::Unchecked::kForCapture)
    text += "Results were not checked; `tvtriage capture --check` does that while it tunes.\n";
  if (triage.unchecked == Triage::Unchecked::kForVerify)
    text += fmt::format("Results were not checked; `tvtriage verify {}` does that.\n",
                        printable_line(shell_quote(input)));
  for (const std::string& note : triage.notes) text += paragraph(note);
  const std::string table = task_table(triage, style,
                                       length == Length::kAll    ? triage.tasks.size()
                                       : triage.findings.empty() ? kTaskRowsAlone
                                                                 : kTaskRows);
  std::span<const Finding> left = triage.findings;
  for (; !left.empty(); left = left.subspan(1)) {
    const std::string full = finding_text(left.front(), triage, input, style, length);
    const bool fits =
        length == Length::kAll || lines_in(text) + lines_in(full) + lines_in(table) <= kLinesInFull;
    if (!fits && left.size() < triage.findings.size()) break;
    text += full;
  }
  return text + brief_text(left, triage, style) + table;
}

}  // namespace tvtriage
