#include "report/findings_report.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "base/text.h"
#include "bundle/salvage.h"
#include "report/attribution_report.h"
#include "report/recurrence_report.h"

namespace tvtriage {
namespace {

// Chosen so that a report, with its one-line findings, fits in 50 lines.
constexpr std::size_t kLinesInFull = 40;
constexpr std::size_t kMaxBrief = 7;
constexpr std::size_t kMaxPatterns = 2;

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
  return json;
}

std::string heading(const Finding& finding, const Triage& triage, Style style) {
  const Diagnosis& diagnosis = finding.diagnosis;
  const std::string& id = diagnosis.cause->id;
  return fmt::format(
      "{}: {} ({}, {})", diagnosis.scope == Scope::kExpected ? style.strong(id) : style.bad(id),
      finding.count == 0 ? "the run itself"
                         : counted(finding.count, triage.counts_errors ? "error" : "candidate"),
      name_of(diagnosis.scope), name_of(diagnosis.confidence));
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
  text += patterns_text(finding.attributions, length) + recurrence_rows(finding.recurrences);
  text += diagnosis_text(diagnosis);
  if (finding.count > 0 && triage.of_one_bundle) {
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

Json findings_json(const std::vector<Finding>& findings) {
  Json json = Json::array();
  for (const Finding& finding : findings) json.push_back(finding_json(finding));
  return json;
}

std::string verdict_text(const Triage& triage) {
  if (!triage.findings.empty()) return triage.findings.front().diagnosis.cause->title;
  const bool is_damaged =
      std::any_of(triage.notes.begin(), triage.notes.end(),
                  [](const auto& note) { return note.starts_with(kLostToDamage); });
  if (is_damaged) return "The bundle is damaged, and what is left of it shows no failure";
  return triage.of_one_bundle && triage.counts.total == 0 ? "No candidate was recorded"
                                                          : "No failure was found";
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
  report["candidates"] = counts_json(triage.counts);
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
  if (diagnosis.symptom != nullptr) text += row("Seen as", diagnosis.symptom->id);
  return text + prose_row("Next", diagnosis.advice);
}

std::string finding_text(const Finding& finding, Style style) {
  return finding_text(finding, Triage(), "", style, Length::kAll);
}

std::string triage_text(const Triage& triage, std::string_view input, Style style, Length length) {
  std::string text = style.strong(fmt::format("{}: {}", input, counts_text(triage))) + "\n";
  for (const std::string& note : triage.notes) text += paragraph(note);
  if (triage.findings.empty() && (triage.counts.total > 0 || !triage.of_one_bundle)) {
    text += style.good(triage.counts.passed() == triage.counts.total && triage.counts.total > 0
                           ? "No failures."
                           : "No failures found.") +
            "\n";
  }
  std::span<const Finding> left = triage.findings;
  for (; !left.empty(); left = left.subspan(1)) {
    const std::string full = finding_text(left.front(), triage, input, style, length);
    const bool fits = length == Length::kAll || lines_in(text) + lines_in(full) <= kLinesInFull;
    if (!fits && left.size() < triage.findings.size()) break;
    text += full;
  }
  return text + brief_text(left, triage, style);
}

}  // namespace tvtriage
