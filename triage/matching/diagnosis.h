#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "triage/matching/catalogue.h"

namespace tvtriage {

// What is known of one failure.
struct Failure {
  std::optional<Step> step;
  std::string error;
  std::string output;  // what the process printed meanwhile
  ProcessEnd ending;
  std::string process = "worker";
  std::string device_log;  // the lines that are surely its own
};

struct Evidence {
  std::string where;
  std::string text;
};

// Failures of one kind make one finding.
struct Kind {
  const Signature* cause = nullptr;
  Scope scope = Scope::kCandidate;
  std::uint64_t variant = 0;  // a hash of the facts that the cause is distinct by
  bool generic = false;       // only a wrapper or an error number says so
  bool sticky = false;        // the device goes on failing afterwards

  bool known() const { return !cause->is_unknown(); }
  bool same_as(const Kind& other) const {
    return cause == other.cause && scope == other.scope && variant == other.variant;
  }
};

// Adds the kind if it is new.
int index_of(const Kind& kind, std::vector<Kind>& kinds);

struct Diagnosis : Kind {
  const Signature* symptom = nullptr;  // what the cause showed itself as, if anything
  Confidence confidence = Confidence::kCertain;
  bool cut_off = false;  // the part of the error that would say more is missing
  Json facts = Json::object();
  std::vector<Evidence> evidence;  // the deciding line first
  std::string advice;
  std::int64_t example = 0;  // the candidate whose files were read, if it is another
};

Diagnosis diagnose(const Failure& failure, const Catalogue& catalogue);

}  // namespace tvtriage
