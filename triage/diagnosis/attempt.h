#pragma once

#include <optional>
#include <string>
#include <vector>

#include "triage/matching/diagnosis.h"

// What came of running a candidate again. Replay makes these, the bundle keeps them, and triage
// and report read them.
namespace tvtriage {

// From best to worst.
enum class Verdict { kPassed, kReproduced, kDifferentFailure, kNotRun };

std::string_view name_of(Verdict verdict);

struct StepResult {
  Step step;
  bool ok = false;
  double seconds = 0;
};

// One respect in which a replay may not be like the run. An empty side is unknown.
struct Difference {
  std::string what;
  std::string recorded;
  std::string now;
  bool is_certain = false;  // if not, they could not be compared
};

// One replay of one candidate.
struct Attempt {
  std::int64_t candidate = 0;
  double time = 0;
  Verdict verdict = Verdict::kNotRun;
  std::string reason;  // why it was not run
  std::string where;
  std::string driver;        // "opencl" or "cuda" if no TVM took part
  std::string rebuilt_from;  // the stored form, if it is not the stored code that ran
  DeviceRecord device;       // its answers, under the keys of a candidate's record
  std::vector<StepResult> steps;
  std::vector<double> run_seconds;
  std::string build_log;         // the driver's
  Json kernels = Json::array();  // the driver's figures for each
  std::optional<Failure> failure;
  std::optional<Diagnosis> diagnosis;
  std::optional<Diagnosis> recorded;
  std::vector<Difference> differences;
  std::vector<std::string> notes;

  bool ran() const { return verdict != Verdict::kNotRun; }
  // In the upload, which the run got past: the server's fault, since no code has been loaded.
  bool failed_before(const Candidate& original) const {
    return failure && failure->step == Step::kUpload && original.step != Step::kUpload;
  }
  bool passed_check() const;
};

Json attempt_json(const Attempt& attempt);
// What triage needs of one. Diagnoses are left out: they are made anew from the evidence.
Attempt saved_attempt(const Json& json);

// How a candidate fares when it is replayed several times.
struct Recurrence {
  enum class Pattern { kAlways, kFlaky, kDevice, kFlakyOrDevice, kVictim, kNever };

  std::int64_t candidate = 0;
  Pattern pattern = Pattern::kNever;
  int failures = 0;
  int attempts = 0;
  std::vector<std::string> devices;  // on which it failed; if it never did, on which it ran
  std::int64_t culprit = 0;          // of a victim
};

// The attempts of one candidate in one command.
struct Replayed {
  std::vector<Attempt> attempts;
  std::optional<Recurrence> recurrence;

  // The worst of those that ran, if any did.
  const Attempt& deciding() const;
};

}  // namespace tvtriage
