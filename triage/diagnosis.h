#pragma once

#include <optional>
#include <string>
#include <vector>

#include "triage/catalogue.h"

namespace tvtriage {

// What is known of one failure.
struct Failure {
  std::optional<Step> step;
  std::string error;
  std::string output;  // what the process printed meanwhile
  Ending ending;
  std::string process = "worker";
};

struct Evidence {
  std::string where;
  std::string text;
};

struct Diagnosis {
  const Signature* cause = nullptr;
  const Signature* symptom = nullptr;  // what the cause showed itself as, if anything
  Scope scope = Scope::kCandidate;
  Confidence confidence = Confidence::kCertain;
  Json facts = Json::object();
  std::vector<Evidence> evidence;  // the deciding line first
  std::string advice;

  bool known() const { return cause->id != kUnknownCause; }
};

Diagnosis diagnose(const Failure& failure, const Catalogue& catalogue);

}  // namespace tvtriage
