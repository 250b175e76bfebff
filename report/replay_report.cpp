#include "report/replay_report.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "report/findings_report.h"

namespace tvtriage {
namespace {

std::string_view name_of(Verdict verdict) {
  constexpr std::array<std::string_view, 4> kNames = {"passed", "reproduced", "different-failure",
                                                      "not-run"};
  return kNames.at(static_cast<std::size_t>(verdict));
}

Json attempt_json(const Attempt& attempt) {
  Json json;
  json["candidate"] = attempt.candidate;
  json["verdict"] = name_of(attempt.verdict);
  if (!attempt.reason.empty()) json["reason"] = attempt.reason;
  json["where"] = attempt.where;
  json["device"] = attempt.device;
  json["steps"] = Json::array();
  for (const StepResult& step : attempt.steps) {
    json["steps"].push_back(
        {{"name", name_of(step.step)}, {"ok", step.ok}, {"seconds", step.seconds}});
  }
  json["run_seconds"] = attempt.run_seconds;
  json["cause"] = attempt.diagnosis ? Json(attempt.diagnosis->cause->id) : Json();
  json["recorded_cause"] = attempt.recorded ? Json(attempt.recorded->cause->id) : Json();
  if (attempt.failure) {
    json["error"] = attempt.failure->error;
    json["output"] = attempt.failure->output;
    json["worker"] = attempt.failure->ending;
  }
  json["notes"] = attempt.notes;
  return json;
}

std::string verdict_detail(const Attempt& attempt) {
  const std::string before = attempt.recorded ? "the run recorded " + attempt.recorded->cause->id
                                              : "the run recorded no failure";
  if (attempt.diagnosis) {
    const std::string& cause = attempt.diagnosis->cause->id;
    const bool same = attempt.verdict == Verdict::kReproduced &&
                      attempt.diagnosis->cause == attempt.recorded->cause;
    return same ? cause : fmt::format("{}; {}", cause, before);
  }
  const std::string time = attempt.run_seconds.empty()
                               ? "nothing was run"
                               : duration(median(attempt.run_seconds)) + " per run";
  return attempt.recorded ? fmt::format("{}; {}", time, before) : time;
}

}  // namespace

Verdict worst_verdict(const std::vector<Attempt>& attempts) {
  Verdict worst = Verdict::kPassed;
  for (const Attempt& attempt : attempts) worst = std::max(worst, attempt.verdict);
  return worst;
}

Json replay_json(const std::vector<Attempt>& attempts) {
  FindingCollector collector;
  Json attempts_json = Json::array();
  for (const Attempt& attempt : attempts) {
    if (attempt.diagnosis) {
      collector.add({*attempt.diagnosis, attempt.candidate, 1}, [&] {
        return about(fmt::format("candidate {}", attempt.candidate), *attempt.diagnosis);
      });
    }
    attempts_json.push_back(attempt_json(attempt));
  }
  Json report = new_report();
  report["verdict"] = name_of(worst_verdict(attempts));
  report["findings"] = findings_json(collector.take());
  report["attempts"] = attempts_json;
  return report;
}

std::string step_text(const Attempt& attempt, Style style) {
  std::string text;
  if (attempt.steps.size() == 1) {
    text = style.strong(fmt::format("Candidate {} on {}", attempt.candidate, attempt.where)) + "\n";
  }
  const StepResult& step = attempt.steps.back();
  return text + fmt::format("  {:<11} {}  {}\n", name_of(step.step),
                            step.ok ? style.good("ok    ") : style.bad("FAILED"),
                            duration(step.seconds));
}

std::string verdict_text(const Attempt& attempt, Style style) {
  const std::string_view verdict = name_of(attempt.verdict);
  if (attempt.verdict == Verdict::kNotRun) {
    return printable_line(
               fmt::format("{}: candidate {}: {}", verdict, attempt.candidate, attempt.reason)) +
           "\n";
  }
  std::string text = attempt.diagnosis ? diagnosis_text(*attempt.diagnosis) : "";
  text += prose_row("Device", key_values(attempt.device));
  for (const std::string& note : attempt.notes) text += prose_row("Note", note);
  return text + fmt::format("{}: {}\n",
                            attempt.diagnosis ? style.bad(verdict) : style.good(verdict),
                            verdict_detail(attempt));
}

}  // namespace tvtriage
