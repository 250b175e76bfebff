#pragma once

#include <set>
#include <unordered_map>

#include "triage/diagnosis/attempt.h"
#include "triage/diagnosis/passing_baseline.h"
#include "triage/inspection/kernel_resources.h"
#include "triage/matching/message_diagnoser.h"

namespace tvtriage {

// What its messages alone say. Nothing unless the candidate failed.
std::optional<Diagnosis> diagnose_recorded(const Bundle& bundle, const Candidate& candidate,
                                           const Catalogue& catalogue);

// Diagnoses a bundle's candidates from all that it holds: messages, artifacts, kernels, the
// device's limits, and how other candidates fared.
class Diagnoser {
 public:
  // `given` is the user's word on the device, in place of any that a run remembers. With no
  // `ranges`, all candidates are compared.
  Diagnoser(const Bundle& bundle, const Catalogue& catalogue, const std::optional<Device>& given,
            CandidateRanges ranges = {});

  // Reads the peers once; the other methods do so if they need to. Failures with one `group_key`
  // get diagnoses of one kind. `visit` must not call the examiner.
  void survey(
      const std::function<void(const CandidateSummary&, std::uint64_t group_key)>& visit = {});

  // Nothing unless the candidate failed, or a replay has shown its kernel to be wrong.
  std::optional<Diagnosis> diagnose(const Candidate& candidate);
  // The same without its replays.
  std::optional<Diagnosis> diagnose_as_run(const Candidate& candidate);
  // The attempt must have failed.
  Diagnosis diagnose(const Attempt& attempt, const Candidate& candidate);
  // `said`, or the fault of the artifact or kernel that lies behind it.
  Diagnosis refine_from_artifact(Diagnosis said, const Candidate& candidate);
  // If its task's target claims more than its device has.
  std::optional<Diagnosis> check_target(const Candidate& candidate);

  // Figures that were set aside, and why.
  const std::set<std::string>& notes() const { return notes_; }

 private:
  struct Message {
    Kind kind;
    std::uint64_t match_hash = 0;
  };

  const Task& task_of(std::int64_t id);
  const Task& task_of(const Candidate& candidate) { return task_of(candidate.task); }
  Device claimed_device(std::int64_t task, const Json& record);
  Device claimed_device(const Candidate& candidate);
  Message message_of(const CandidateSummary& failure);
  PassingBaseline& passes();
  Device believed_device(const Candidate& candidate);
  Device loader_of(const Candidate& candidate);
  std::optional<Diagnosis> fault_of_module(const Artifact& artifact, const Candidate& candidate);
  std::optional<Diagnosis> fault_of_kernel(const Diagnosis& said, const Candidate& candidate,
                                           const std::vector<Kernel>& kernels);
  std::optional<Diagnosis> fault_of_symbols(const Artifact& artifact, const Candidate& candidate);
  void note_fit(Diagnosis& crash, const Candidate& candidate, const std::vector<Kernel>& kernels);
  std::optional<Diagnosis> shown_by(const Attempt& attempt, const Candidate& candidate,
                                    const std::optional<Diagnosis>& said);
  bool also_fails_within_limits(const Kind& kind);

  const Bundle& bundle_;
  const Catalogue& catalogue_;
  CandidateRanges ranges_;
  PassingBaseline passes_;
  std::map<std::int64_t, Task> tasks_;
  std::map<std::int64_t, std::string> host_machines_;    // by run
  std::map<std::int64_t, std::optional<Device>> given_;  // by run
  bool surveyed_ = false;
  MessageDiagnoser message_diagnoser_;
  std::unordered_map<std::uint64_t, Message> messages_;  // by a hash of their texts
  std::set<std::pair<const Signature*, std::uint64_t>> kinds_within_limits_;
  std::set<std::string> notes_;
};

}  // namespace tvtriage
