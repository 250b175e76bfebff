#pragma once

#include "replay/reduce/same_failure.h"
#include "replay/replay.h"

namespace tvtriage {

// A candidate, or a simpler form of it: `Variant` in python/tvtriage/reducing.py.
struct Variant {
  Json state;
  std::string script;
  std::vector<std::int64_t> size;  // compared in order
  std::vector<std::string> steps;
  bool checks_result = false;
  std::string note;
};

struct ReductionKind {
  std::string name;
  bool in_chunks = false;
};

// Makes variants and tries them, for one thread. The tuner is imported once, and each try is a
// fork. Every method throws NotRun if the child is lost.
class Trials {
 public:
  // `step` is the one that the candidate fails in: the cost model, the build or the run.
  Trials(const ReplayOptions& options, const ReplayCase& replay_case, RecordedRun& run, Step step);

  // False if the adapter cannot take this candidate apart. Nothing else may be called then.
  bool can_reduce() const { return can_reduce_; }
  bool runs_on_device() const { return runs_on_device_; }
  const std::string& version() const { return version_; }
  std::string where() const { return child_.where(version_); }

  std::vector<ReductionKind> reductions();
  std::vector<Variant> first_variants();
  std::int64_t count(std::size_t reduction, const Variant& variant);
  std::optional<Variant> simpler(std::size_t reduction, const Variant& variant, std::int64_t start,
                                 std::int64_t stop);

  // With `is_patient`, a hang gets the run's whole limit.
  TryOutcome run(const Variant& variant, bool is_patient,
                 const std::vector<std::string>& disabled_passes = {});
  // As a reader of the script would: in a new process, with nothing of ours. No step is known.
  TryOutcome run_alone(const std::string& script);

  Json explain(const Variant& variant);
  std::string final_script(const Variant& variant, const std::vector<std::string>& heading,
                           std::optional<std::size_t> culprit);
  // For an adapter that cannot reduce. Empty if no pass fails.
  std::string failing_pass();

 private:
  Json ask(std::string_view request, Json arguments);
  TryOutcome run_on_device(const Variant& variant);
  double seconds_for_try(bool is_patient) const;

  const ReplayOptions& options_;
  const ReplayCase& case_;
  RecordedRun& run_;
  Step step_;
  bool runs_on_device_;
  StepLimits limits_;
  PythonChild child_;
  bool can_reduce_ = false;
  std::string version_;
};

}  // namespace tvtriage
