#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "triage/diagnosis.h"

namespace tvtriage {

// One cause, and the candidates that it accounts for. It has none if only the run itself failed.
struct Finding {
  Diagnosis diagnosis;  // of the first candidate, with evidence from a few more
  std::vector<std::int64_t> candidates;
};

// Groups diagnoses into findings.
class FindingCollector {
 public:
  // `subject` prefixes each piece of evidence: "candidate 3", "run".
  void add(const Diagnosis& diagnosis, std::string_view subject,
           std::optional<std::int64_t> candidate);
  std::vector<Finding> take() { return std::move(findings_); }

 private:
  std::vector<Finding> findings_;
  std::map<std::string, std::size_t> index_by_key_;
};

// What to deal with first: set-up causes, other known ones, unknown ones, expected ones; then by
// count. Ties keep their order.
void sort_findings(std::vector<Finding>& findings);

}  // namespace tvtriage
