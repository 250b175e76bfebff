// The Diagnoser's rules that go from a cause to its cure.
#include "triage/diagnosis/diagnoser.h"
#include "triage/matching/fix_rules.h"

namespace tvtriage {

void Diagnoser::cure(Diagnosis& diagnosis, std::int64_t run, const Candidate& candidate,
                     DeviceRecord survey) {
  FixInputs inputs{candidate.task != 0 ? task(candidate.task) : Task(), setup_.environment(run),
                   candidate.device, candidate.decisions};
  if (candidate.task != 0) {
    const Device claimed = setup_.claimed_device(candidate.task, candidate.device);
    if (claimed.object_format == ObjectFile::Format::kMachO)
      inputs.device.update(DeviceRecord(Json{{"machine", claimed.machine}, {"system", "apple"}}));
  }
  inputs.device.update(survey);
  add_fix(diagnosis, inputs, catalogue_);
  if (diagnosis.fix_subject.awaits_survey && survey.empty()) {
    survey = tried_fixes_.survey_of(run, candidate.device);
    inputs.device.update(survey);
    if (!survey.empty()) add_fix(diagnosis, inputs, catalogue_);
  }
  diagnosis.fix_subject.task = candidate.task;
  diagnosis.fix_subject.candidate = candidate.number;
  if (!diagnosis.fix) return;
  diagnosis.fix->verified = tried_fixes_.worked(run, diagnosis.fix->changes);
  if (diagnosis.fix->verified == false) {
    diagnosis.situation = "fix-failed";
    advise(diagnosis);
  }
}

void Diagnoser::cure(Diagnosis& diagnosis, const Run& run) {
  Candidate subject;
  if (const std::optional<RunSurvey::Entry> waiting = furthest_unfinished(run)) {
    subject = bundle_.candidate(waiting->number);
  } else {
    for (const auto& [id, each] : bundle_.tasks()) {
      if (each.run == run.id) subject.task = id;
    }
  }
  cure(diagnosis, run.id, subject);
}

void Diagnoser::work_out_fix(const Candidate& candidate, Result& result) {
  if (result) cure(*result, task(candidate.task).run, candidate);
}

void Diagnoser::reconsider(Diagnosis& diagnosis, const Candidate& candidate,
                           const DeviceRecord& survey) {
  cure(diagnosis, task(candidate.task).run, candidate, survey);
}

std::optional<Diagnosis> Diagnoser::check_target(const Candidate& candidate) {
  Result fault = artifact_rules_.check_target(candidate);
  work_out_fix(candidate, fault);
  return fault;
}

}  // namespace tvtriage
