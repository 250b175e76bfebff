#pragma once

#include "triage/diagnosis/run_survey.h"

namespace tvtriage {

// Whether the diagnosis names no cause, or only guesses at one.
bool is_vague(const Diagnosis& diagnosis);
// Keeps the replaced diagnosis as the symptom, and its deciding line as evidence.
Diagnosis in_place_of(const Diagnosis& replaced, Diagnosis better);

// What a candidate's artifact and kernels prove, given its device and the candidates that passed.
class ArtifactRules {
 public:
  ArtifactRules(const Bundle& bundle, const Catalogue& catalogue, RunSetup& setup,
                RunSurvey& survey)
      : bundle_(bundle), catalogue_(catalogue), setup_(setup), survey_(survey) {}

  // Replaces a vague diagnosis or a symptom with the fault that they prove, if any.
  Diagnosis refine(Diagnosis reported, const Candidate& candidate);
  // If its task's target claims more than its device has.
  std::optional<Diagnosis> check_target(const Candidate& candidate);

 private:
  Device claimed_device(const Candidate& candidate);
  Device believed_device(const Candidate& candidate);
  Device loader_of(const Candidate& candidate);
  std::optional<Diagnosis> fault_of_module(const Artifact& artifact, const Candidate& candidate);
  std::optional<Diagnosis> fault_of_kernel(const Diagnosis& reported, const Candidate& candidate,
                                           const std::vector<Kernel>& kernels);
  std::optional<Diagnosis> fault_of_symbols(const Artifact& artifact, const Candidate& candidate);
  void rule_out_shared_memory(Diagnosis& crash, const Candidate& candidate,
                              const std::vector<Kernel>& kernels);

  const Bundle& bundle_;
  const Catalogue& catalogue_;
  RunSetup& setup_;
  RunSurvey& survey_;
};

}  // namespace tvtriage
