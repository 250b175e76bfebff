#pragma once

#include <optional>
#include <string>
#include <vector>

#include "triage/diagnosis.h"

// What came of running a candidate again. Replay makes these and report prints them.
namespace tvtriage {

// From best to worst.
enum class Verdict { kPassed, kReproduced, kDifferentFailure, kNotRun };

struct StepResult {
  Step step;
  bool ok = false;
  double seconds = 0;
};

// One replay of one candidate.
struct Attempt {
  std::int64_t candidate = 0;
  Verdict verdict = Verdict::kNotRun;
  std::string reason;  // why it was not run
  std::string where;
  Json device = Json::object();  // its answers, under the keys of a candidate's record
  std::vector<StepResult> steps;
  std::vector<double> run_seconds;
  std::optional<Failure> failure;
  std::optional<Diagnosis> diagnosis;
  std::optional<Diagnosis> recorded;
  std::vector<std::string> notes;
};

}  // namespace tvtriage
