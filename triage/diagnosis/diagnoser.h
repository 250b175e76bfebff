#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "triage/diagnosis/artifact_rules.h"
#include "triage/diagnosis/attempt.h"
#include "triage/diagnosis/outages.h"
#include "triage/diagnosis/run_history.h"
#include "triage/diagnosis/tried_fixes.h"

namespace tvtriage {

// What its messages alone say. Nothing unless the candidate failed.
std::optional<Diagnosis> diagnose_recorded(const Bundle& bundle, const Candidate& candidate,
                                           const Catalogue& catalogue);

// Decides the cause, scope and advice of everything that failed in a bundle. Every command and the
// early warning ask it, so they agree. It reads other candidates only when a rule needs them.
class Diagnoser {
 public:
  // `given` is the user's --device. Facts that name candidates add `number_offset`, for a bundle
  // that is one of several inputs.
  Diagnoser(const Bundle& bundle, const Catalogue& catalogue, const std::optional<Device>& given,
            std::int64_t number_offset = 0);
  Diagnoser(const Diagnoser&) = delete;
  Diagnoser& operator=(const Diagnoser&) = delete;

  // By all the rules. Nothing unless the candidate failed, or a replay showed its kernel to be
  // wrong.
  std::optional<Diagnosis> diagnose(const Candidate& candidate);
  // The kind that `diagnose` gives, at almost no cost for all but the first of a group.
  std::optional<Kind> kind_of(const RunSurvey::Entry& entry);
  // From what the run recorded of this candidate alone, to compare with a replay.
  std::optional<Diagnosis> diagnose_as_run(const Candidate& candidate);
  // The attempt must have failed.
  Diagnosis diagnose(const Attempt& attempt, const Candidate& candidate);
  // The failures of the run itself, which no candidate accounts for.
  std::vector<Diagnosis> diagnose(const Run& run);
  // Not for a step that is past its limit, which is its candidate's failure.
  Diagnosis diagnose(const Stall& stall, const Run& run);
  // The unfinished candidate of the run that had got furthest, if any had begun a step.
  std::optional<RunSurvey::Entry> furthest_unfinished(const Run& run);
  // If its task's target claims more than its device has.
  std::optional<Diagnosis> check_target(const Candidate& candidate);
  // Works out the fix again, with what `survey` says of the device.
  void reconsider(Diagnosis& diagnosis, const Candidate& candidate, const DeviceRecord& survey);
  // Gives it the advice and any fix that follow from the reduction.
  void add_reduction(Diagnosis& diagnosis, const Reduction& reduction, const Candidate& candidate);

  RunSurvey& survey() { return survey_; }
  const Task& task(std::int64_t id) { return setup_.task(id); }
  // For a bundle that is being written: the candidates from `number` on may have changed.
  void forget_from(std::int64_t number);
  // Figures that were not used, and why.
  const std::set<std::string>& notes() const { return setup_.notes(); }

 private:
  enum class Stage { kAsRun, kWithReplays, kWholeRun };
  struct WholeRun {
    RunHistory history;
    std::map<std::int64_t, std::map<std::int64_t, OutageKind>> outages;  // by run and batch
  };
  using Result = std::optional<Diagnosis>;

  void apply_rules(Stage first, Stage last, const Candidate& candidate, Result& result);
  Result diagnose_alone(const Candidate& candidate);
  const std::optional<Kind>& kind_alone(const RunSurvey::Entry& entry);
  const WholeRun& whole_run();
  std::optional<OutageKind> outage_of(std::int64_t task, std::int64_t batch);
  RunContext context_of_run(const Run& run);
  Result diagnose_ending(const Run& run, bool has_errors);
  // `candidate` has the number 0 if there is none, and the task 0 if there is no task either.
  void cure(Diagnosis& diagnosis, std::int64_t run, const Candidate& candidate,
            DeviceRecord survey = {});
  void cure(Diagnosis& diagnosis, const Run& run);
  Result shown_by(const Attempt& attempt, const Candidate& candidate, const Result& recorded);

  // The rules. `apply_rules` has their order.
  void read_messages(const Candidate& candidate, Result& result);
  void refine_from_artifact(const Candidate& candidate, Result& result);
  void find_expired_session(const Candidate& candidate, Result& result);
  void work_out_fix(const Candidate& candidate, Result& result);
  void find_place_in_compiler(const Candidate& candidate, Result& result);
  void use_reduction(const Candidate& candidate, Result& result);
  void weigh_rejection(const Candidate& candidate, Result& result);
  void suggest_reducing(const Candidate& candidate, Result& result);
  void refine_from_replays(const Candidate& candidate, Result& result);
  void check_scope(const Candidate& candidate, Result& result);
  void find_silent_device(const Candidate& candidate, Result& result);
  void name_victims(const Candidate& candidate, Result& result);

  const Bundle& bundle_;
  const Catalogue& catalogue_;
  std::int64_t number_offset_;
  RunSetup setup_;
  RunSurvey survey_;
  ArtifactRules artifact_rules_;
  TriedFixes tried_fixes_{bundle_};
  std::map<int, std::optional<Kind>> kinds_alone_;  // by group
  std::map<std::pair<int, std::optional<OutageKind>>, std::optional<Kind>> final_kinds_;
  std::optional<WholeRun> whole_run_;
};

}  // namespace tvtriage
