#pragma once

#include <bitset>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <memory>
#include "bundle/records.h"
#include "triage/matching/advice.h"
#include "triage/matching/regex.h"

// One cause of failure and the messages that show it. docs/extending.md describes the fields.
namespace tvtriage {

constexpr std::string_view kUnknownCause = "unknown";

enum class Scope { kSetup, kCandidate, kExpected };
enum class Confidence { kCertain, kLikely, kPossible };
enum class FactType { kString, kInteger, kNumber, kIntegers };

// Properties of a cause that the C++ rules test, so that they need not hard-code cause ids.
enum class Trait {
  kNoAnswer,       // the device stopped answering: a time-out or a lost session
  kLostSession,    // the connection to it ended
  kCrash,          // a process died
  kCompilerCrash,  // the device's compiler crashed
  kKernelFault,    // the kernel itself is wrong, wherever it runs
  kThreadLimit,    // its fact `limit` counts threads
  kWrongMachine,   // the code cannot load on this kind of machine
  kUnreachable,    // no connection could be made
  kCount,
};
using Traits = std::bitset<static_cast<std::size_t>(Trait::kCount)>;

std::string_view name_of(Scope scope);
std::string_view name_of(Confidence confidence);

struct Example {
  std::string text;
  Json facts = Json::object();
  std::optional<Step> step;
};

struct Pattern {
  Regex regex;
  Regex unless;             // on the same line; may be empty
  Regex context;            // must match somewhere in the same exception; may be empty
  Regex unless_context;     // must match nowhere there; may be empty
  std::vector<Step> steps;  // empty: any
  bool generic = false;     // a wrapper, which yields to any more specific message
  bool harmless = false;    // a warning: neither it nor the error that it quotes is a failure
  bool transient = false;   // the program retries, so it is no failure if the run continues
  Scope scope = Scope::kCandidate;
  Confidence confidence = Confidence::kCertain;
  const Tuner* owner = nullptr;
  std::string advice;     // if empty, the cause's advice is used
  std::string situation;  // chooses among the cause's advice
  Json facts = Json::object();
  std::vector<Example> examples;
  // It matches only if the numbers of each of these facts multiply to more than this.
  std::map<std::string, double> product_over;
};

// A fact that follows from another through a table.
struct Lookup {
  std::string fact;
  std::string from;
  std::map<std::string, std::string> values;
};

struct Signature {
  std::string id;
  std::size_t id_line = 0;
  std::string title;
  std::string explanation;
  std::string advice;  // where no case fits
  std::vector<AdviceCase> advice_cases;
  std::shared_ptr<const AdviceVocabulary> vocabulary;
  Scope scope = Scope::kCandidate;
  bool is_own = false;  // the user's, not built in
  bool symptom = false;
  std::optional<Traits> traits;
  Traits explained_traits;               // of the symptoms that it explains
  std::vector<std::string> proofs;       // the `proof` ids that establish this cause
  std::vector<std::string> explains;     // symptoms that this cause can lie behind
  std::vector<std::string> distinct_by;  // facts that make separate findings when they differ
  std::map<std::string, FactType> fact_types;
  std::vector<Lookup> lookups;
  std::vector<Pattern> patterns;
  std::vector<std::string> near_misses;

  bool is_unknown() const { return id == kUnknownCause; }
  bool has(Trait trait) const { return traits && (*traits)[static_cast<std::size_t>(trait)]; }
  bool can_explain(const Signature& other) const;
  bool can_explain(Trait trait) const { return explained_traits[static_cast<std::size_t>(trait)]; }
  // With its placeholders.
  const std::string& advice_for(std::string_view situation, const RunContext& context) const;
};

}  // namespace tvtriage
