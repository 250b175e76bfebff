#include "triage/diagnosis/focus.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"

namespace tvtriage {

void focus_on_candidate(Triage& triage, const Candidate& candidate, Diagnoser& diagnoser) {
  triage.subject = candidate.number;
  std::optional<Diagnosis> diagnosis = diagnoser.diagnose(candidate);
  const auto finding =
      std::find_if(triage.findings.begin(), triage.findings.end(), [&](const Finding& each) {
        return std::binary_search(each.candidates.begin(), each.candidates.end(), candidate.number);
      });
  if (!diagnosis || finding == triage.findings.end()) return;
  // After an export, another candidate's files may stand for this one's.
  if (diagnosis->example == 0) diagnosis->example = candidate.number;
  triage.subject = diagnosis->example;
  finding->diagnosis = about(fmt::format("candidate {}", triage.subject), std::move(*diagnosis));
  std::rotate(triage.findings.begin(), finding, finding + 1);
}

void keep_only_cause(Triage& triage, const Signature& cause) {
  std::erase_if(triage.findings,
                [&](const Finding& each) { return each.diagnosis.cause != &cause; });
  if (triage.findings.empty())
    throw Error("no finding has the cause '{}'; `tvtriage triage` lists those there are", cause.id);
}

}  // namespace tvtriage
