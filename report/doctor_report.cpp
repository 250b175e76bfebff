#include "report/doctor_report.h"

#include <fmt/format.h>

#include "base/text.h"
#include "report/findings_report.h"

namespace tvtriage {

Json doctor_json(const DoctorReport& doctor_report) {
  Json report = new_report();
  report["steps"] = Json::array();
  std::vector<Finding> findings;
  for (const DoctorStep& step : doctor_report) {
    Json json = {
        {"name", step.name}, {"ok", step.ok()}, {"seconds", step.seconds}, {"detail", step.detail}};
    if (!step.was_tried) json["tried"] = false;
    if (step.proposal) report["target"] = member(step.proposal->changes, "target");
    if (step.diagnosis) {
      json["error"] = step.error;
      findings.push_back({about(step.name, *step.diagnosis)});
    }
    report["steps"].push_back(json);
  }
  report["findings"] = findings_json(findings);
  return report;
}

std::string doctor_step_text(const DoctorStep& step, Style style) {
  return fmt::format("  {:<12} {}  {:>8}{}{}\n", step.name,
                     !step.was_tried ? "-     "
                     : step.ok()     ? style.good("ok    ")
                                     : style.bad("FAILED"),
                     duration(step.seconds), step.detail.empty() ? "" : "  ",
                     printable_line(clip(step.detail, 300)));
}

std::string doctor_text(const DoctorReport& doctor_report, Style style) {
  std::string text;
  const auto fixes_target = [](const DoctorStep& step) {
    return step.diagnosis && step.diagnosis->fix && step.diagnosis->fix->changes.contains("target");
  };
  // The last of several such fixes has the earlier ones in it.
  auto later_fixes = std::count_if(doctor_report.begin(), doctor_report.end(), fixes_target);
  for (DoctorStep step : doctor_report) {
    if (step.ok()) continue;
    if (fixes_target(step) && --later_fixes > 0) step.diagnosis->fix.reset();
    text += fmt::format(
        "\n{}\n{}{}",
        style.bad(fmt::format("The {} step failed: {}", step.name, step.diagnosis->cause->id)),
        paragraph(step.diagnosis->cause->title + ".", 2), diagnosis_text(*step.diagnosis));
  }
  if (!text.empty()) return text;
  const bool tried_all =
      std::all_of(doctor_report.begin(), doctor_report.end(), std::mem_fn(&DoctorStep::was_tried));
  text =
      style.good(tried_all ? "Every step works." : "Every step that could be tried works.") + "\n";
  for (const DoctorStep& step : doctor_report) {
    if (step.proposal) text += "For the script:\n" + script_text(step.proposal->lines);
  }
  return text;
}

}  // namespace tvtriage
