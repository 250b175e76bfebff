#include "report/doctor_report.h"

#include <fmt/core.h>

#include "base/text.h"
#include "report/findings_report.h"

namespace tvtriage {

Json checkup_json(const Checkup& checkup) {
  Json report = new_report();
  report["steps"] = Json::array();
  std::vector<Finding> findings;
  for (const CheckupStep& step : checkup) {
    Json json = {
        {"name", step.name}, {"ok", step.ok()}, {"seconds", step.seconds}, {"detail", step.detail}};
    if (step.diagnosis) {
      json["error"] = step.error;
      findings.push_back({about(step.name, *step.diagnosis)});
    }
    report["steps"].push_back(json);
  }
  report["findings"] = findings_json(findings);
  return report;
}

std::string checkup_step_text(const CheckupStep& step, Style style) {
  return fmt::format("  {:<11} {}  {:>8}{}{}\n", step.name,
                     step.ok() ? style.good("ok    ") : style.bad("FAILED"), duration(step.seconds),
                     step.detail.empty() ? "" : "  ", printable_line(clip(step.detail, 300)));
}

std::string checkup_text(const Checkup& checkup, Style style) {
  std::string text;
  for (const CheckupStep& step : checkup) {
    if (step.ok()) continue;
    text += fmt::format(
        "\n{}\n{}{}",
        style.bad(fmt::format("The {} step failed: {}", step.name, step.diagnosis->cause->id)),
        paragraph(step.diagnosis->cause->title + ".", 2), diagnosis_text(*step.diagnosis));
  }
  return text.empty() ? style.good("Every step works.") + "\n" : text;
}

}  // namespace tvtriage
