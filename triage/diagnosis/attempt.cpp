#include "triage/diagnosis/attempt.h"

#include <algorithm>
#include <array>

#include "base/error.h"

namespace tvtriage {
namespace {

constexpr std::array<std::string_view, 4> kVerdictNames = {"passed", "reproduced",
                                                           "different-failure", "not-run"};

constexpr std::array<std::pair<const char*, Amount KernelFigures::*>, 6> kFigureKeys = {
    {{"shared_bytes", &KernelFigures::shared_bytes},
     {"max_shared_bytes", &KernelFigures::max_shared_bytes},
     {"threads", &KernelFigures::threads},
     {"max_threads", &KernelFigures::max_threads},
     {"registers", &KernelFigures::registers},
     {"private_bytes", &KernelFigures::private_bytes}}};

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

}  // namespace

std::string_view name_of(Verdict verdict) {
  return kVerdictNames.at(static_cast<std::size_t>(verdict));
}

void to_json(Json& json, const KernelFigures& figures) {
  json = {{"name", figures.name}};
  for (const auto& [key, figure] : kFigureKeys) {
    if (const Amount& amount = figures.*figure) json[key] = *amount;
  }
}

void from_json(const Json& json, KernelFigures& figures) {
  figures.name = text_member(json, "name");
  for (const auto& [key, figure] : kFigureKeys) figures.*figure = amount_of(member(json, key));
}

Json attempt_json(const Attempt& attempt) {
  Json json;
  json["candidate"] = attempt.candidate;
  json["time"] = attempt.time;
  json["verdict"] = name_of(attempt.verdict);
  if (!attempt.reason.empty()) json["reason"] = attempt.reason;
  json["where"] = attempt.where;
  json["driver"] = text_or_null(attempt.driver);
  json["rebuilt_from"] = text_or_null(attempt.rebuilt_from);
  json["device"] = attempt.device;
  json["steps"] = Json::array();
  for (const StepResult& step : attempt.steps) {
    json["steps"].push_back(
        {{"name", name_of(step.step)}, {"ok", step.ok}, {"seconds", step.seconds}});
  }
  json["run_seconds"] = attempt.run_seconds;
  json["recorded_run_seconds"] = attempt.recorded_seconds;
  if (!attempt.driver.empty()) {
    json["build_log"] = attempt.build_log;
    json["kernels"] = attempt.kernels;
  }
  json["cause"] = attempt.diagnosis ? Json(attempt.diagnosis->cause->id) : Json();
  json["recorded_cause"] = attempt.recorded ? Json(attempt.recorded->cause->id) : Json();
  if (attempt.failure) {
    json["error"] = attempt.failure->error;
    json["output"] = attempt.failure->output;
    json["worker"] = attempt.failure->ending;
  }
  json["differences"] = Json::array();
  for (const auto& [what, recorded, now, is_certain] : attempt.differences) {
    json["differences"].push_back({{"what", what},
                                   {"recorded", text_or_null(recorded)},
                                   {"now", text_or_null(now)},
                                   {"certain", is_certain}});
  }
  json["notes"] = attempt.notes;
  if (!attempt.fix.is_null()) json["fix"] = attempt.fix;
  if (attempt.reduction) json["reduction"] = *attempt.reduction;
  if (!attempt.survey.empty()) json["survey"] = attempt.survey;
  return json;
}

Attempt saved_attempt(const Json& json) {
  Attempt attempt{.time = number_member(json, "time", 0),
                  .where = text_member(json, "where"),
                  .driver = text_member(json, "driver"),
                  .rebuilt_from = text_member(json, "rebuilt_from")};
  const auto* verdict =
      std::find(kVerdictNames.begin(), kVerdictNames.end(), text_member(json, "verdict"));
  if (verdict == kVerdictNames.end()) throw Error("an attempt has no verdict");
  attempt.verdict = static_cast<Verdict>(verdict - kVerdictNames.begin());
  if (member(json, "device").is_object()) attempt.device = DeviceRecord(json["device"]);
  if (member(json, "survey").is_object()) attempt.survey = DeviceRecord(json["survey"]);
  attempt.fix = member(json, "fix");
  if (member(json, "reduction").is_object()) attempt.reduction = json["reduction"].get<Reduction>();
  for (const Json& step : member(json, "steps")) {
    attempt.steps.push_back({step_named(text_member(step, "name")), member(step, "ok") == true,
                             number_member(step, "seconds", 0)});
  }
  if (!attempt.ran() || attempt.verdict == Verdict::kPassed) return attempt;
  if (attempt.steps.empty()) throw Error("a failed attempt has no steps");
  attempt.failure = {attempt.steps.back().step, text_member(json, "error"),
                     text_member(json, "output"), member(json, "worker").get<ProcessEnd>()};
  return attempt;
}

bool Attempt::passed_check() const {
  return std::any_of(steps.begin(), steps.end(),
                     [](const StepResult& each) { return each.step == Step::kCheck && each.ok; });
}

void Attempt::add_notes(const std::vector<std::string>& more) {
  for (const std::string& note : more) {
    if (std::find(notes.begin(), notes.end(), note) == notes.end()) notes.push_back(note);
  }
}

const Attempt& Replayed::deciding() const {
  return *std::max_element(attempts.begin(), attempts.end(), [](const auto& a, const auto& b) {
    return std::pair(a.ran(), a.verdict) < std::pair(b.ran(), b.verdict);
  });
}

}  // namespace tvtriage
