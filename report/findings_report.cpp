#include "report/findings_report.h"

#include <fmt/core.h>

#include "base/text.h"

namespace tvtriage {
namespace {

Json finding_json(const Finding& finding) {
  const Diagnosis& diagnosis = finding.diagnosis;
  Json json;
  json["cause"] = diagnosis.cause->id;
  json["title"] = diagnosis.cause->title;
  json["scope"] = name_of(diagnosis.scope);
  json["confidence"] = name_of(diagnosis.confidence);
  if (diagnosis.symptom != nullptr) json["symptom"] = diagnosis.symptom->id;
  json["count"] = finding.candidates.size();
  json["candidates"] = finding.candidates;
  json["facts"] = diagnosis.facts;
  json["evidence"] = Json::array();
  for (const Evidence& evidence : diagnosis.evidence) {
    json["evidence"].push_back({{"where", evidence.where}, {"text", evidence.text}});
  }
  json["advice"] = diagnosis.advice;
  return json;
}

std::string counts_text(const Counts& counts) {
  if (counts.total == 0) return "no candidates";
  std::string text = fmt::format("{}, {} passed, {} failed", counted(counts.total, "candidate"),
                                 counts.passed(), counts.failed);
  if (counts.unfinished > 0) text += fmt::format(", {} unfinished", counts.unfinished);
  return text;
}

std::string finding_text(const Finding& finding, std::string_view bundle, Style style) {
  const Diagnosis& diagnosis = finding.diagnosis;
  const auto count = static_cast<std::int64_t>(finding.candidates.size());
  const std::string& id = diagnosis.cause->id;
  std::string text = fmt::format(
      "{}: {} ({}, {})\n", diagnosis.scope == Scope::kExpected ? style.strong(id) : style.bad(id),
      count == 0 ? "the run itself" : counted(count, "candidate"), name_of(diagnosis.scope),
      name_of(diagnosis.confidence));
  text += paragraph(diagnosis.cause->title + ".", 2);
  text += row("Candidates", number_ranges(finding.candidates));
  text += diagnosis_text(diagnosis);
  if (count > 0) {
    text += row("Look closer", fmt::format("tvtriage show {0} {1}; tvtriage replay {0} {1}",
                                           shell_quote(bundle), finding.candidates.front()));
  }
  return text;
}

}  // namespace

Json findings_json(const std::vector<Finding>& findings) {
  Json json = Json::array();
  for (const Finding& finding : findings) json.push_back(finding_json(finding));
  return json;
}

Json counts_json(const Counts& counts) {
  return {{"total", counts.total}, {"failed", counts.failed}, {"unfinished", counts.unfinished}};
}

Json triage_json(const Triage& triage) {
  Json report = new_report();
  report["candidates"] = counts_json(triage.counts);
  report["findings"] = findings_json(triage.findings);
  report["notes"] = triage.notes;
  return report;
}

std::string diagnosis_text(const Diagnosis& diagnosis) {
  std::string text;
  for (const Evidence& evidence : diagnosis.evidence) {
    text += row(text.empty() ? "Evidence" : "",
                fmt::format("[{}] {}", evidence.where, clip(evidence.text, 300)));
  }
  text += row("Facts", key_values(diagnosis.facts));
  if (diagnosis.symptom != nullptr) text += row("Seen as", diagnosis.symptom->id);
  return text + prose_row("Next", diagnosis.advice);
}

std::string triage_text(const Triage& triage, std::string_view bundle, Style style) {
  std::string text = style.strong(fmt::format("{}: {}", bundle, counts_text(triage.counts))) + "\n";
  for (const std::string& note : triage.notes) text += paragraph(note);
  if (triage.findings.empty() && triage.counts.total > 0) text += style.good("No failures.") + "\n";
  for (const Finding& finding : triage.findings)
    text += "\n" + finding_text(finding, bundle, style);
  return text;
}

}  // namespace tvtriage
