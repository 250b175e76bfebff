#pragma once

#include <optional>
#include <string>

#include "bundle/records.h"
#include "report/layout.h"
#include "triage/inspection/kernel.h"
#include "triage/matching/diagnosis.h"

namespace tvtriage {

struct CandidateView {
  const Candidate& candidate;
  const Task& task;
  std::optional<Diagnosis> diagnosis;  // if it failed
  std::vector<Kernel> kernels;
  std::vector<std::string> decision_labels;  // one for each decision
};

std::string list_heading(Style style, bool with_build);
std::string list_line(const CandidateView& view, bool with_build);
Json list_json(const CandidateView& view);

std::string candidate_text(const CandidateView& view, const Run& run, Style style);
Json candidate_json(const CandidateView& view, const Run& run);

}  // namespace tvtriage
