#pragma once

#include <optional>
#include <string>
#include <vector>

#include "triage/diagnosis/reduction.h"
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

// What a driver says that a kernel needs, and what it allows that kernel.
struct KernelFigures {
  std::string name;
  Amount shared_bytes;
  Amount max_shared_bytes;
  Amount threads;
  Amount max_threads;
  Amount registers;
  Amount private_bytes;
};

void to_json(Json& json, const KernelFigures& figures);
void from_json(const Json& json, KernelFigures& figures);

// One replay of one candidate.
struct Attempt {
  std::int64_t candidate = 0;
  double time = 0;
  Verdict verdict = Verdict::kNotRun;
  std::string reason;  // why it was not run
  std::string where;
  std::string driver;        // "opencl" or "cuda" for a replay on a bare driver
  std::string rebuilt_from;  // the stored form, if it is not the stored code that ran
  DeviceRecord device;       // its answers, under the keys of a candidate's record
  std::vector<StepResult> steps;
  std::vector<double> run_seconds;
  std::vector<double> recorded_seconds;  // the run's own times for the candidate
  std::string build_log;                 // the driver's
  std::vector<KernelFigures> kernels;
  std::optional<Failure> failure;
  std::optional<Diagnosis> diagnosis;
  std::optional<Diagnosis> recorded;
  std::vector<Difference> differences;
  std::vector<std::string> notes;
  Json fix;                            // the changes that it was made with, or null
  DeviceRecord survey;                 // what the device was asked in order to find that fix
  std::optional<Reduction> reduction;  // if it is the first try of `reduce`

  bool ran() const { return verdict != Verdict::kNotRun; }
  // Whether it failed in an upload that worked in the run, which is the server's fault.
  bool failed_before(const Candidate& original) const {
    return failure && failure->step == Step::kUpload && original.step != Step::kUpload;
  }
  bool passed_check() const;
  // Leaves out those that it has.
  void add_notes(const std::vector<std::string>& more);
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
