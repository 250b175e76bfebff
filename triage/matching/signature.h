#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bundle/records.h"
#include "triage/matching/regex.h"

// One cause of failure and the messages that show it. docs/signatures.md describes the fields.
namespace tvtriage {

constexpr std::string_view kUnknownCause = "unknown";

enum class Scope { kSetup, kCandidate, kExpected };
enum class Confidence { kCertain, kLikely, kPossible };
enum class FactType { kString, kInteger, kNumber, kIntegers };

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
  bool transient = false;   // the program tries again: no failure if the work goes on
  Scope scope = Scope::kCandidate;
  Confidence confidence = Confidence::kCertain;
  std::string advice;
  Json facts = Json::object();
  std::vector<Example> examples;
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
  std::string advice;
  Scope scope = Scope::kCandidate;
  bool is_own = false;  // the user's, not built in
  bool symptom = false;
  std::vector<std::string> explains;     // symptoms that this cause can lie behind
  std::vector<std::string> distinct_by;  // facts that make separate findings when they differ
  std::map<std::string, FactType> fact_types;
  std::vector<Lookup> lookups;
  std::vector<Pattern> patterns;
  std::vector<std::string> near_misses;

  bool is_unknown() const { return id == kUnknownCause; }
  bool can_explain(std::string_view symptom_id) const;
};

// Checking an expression compiles it. The tests do that for the built-in ones.
enum class Regexes { kChecked, kTrusted };

// Throws Error, starting with `file` and the line.
Signature parse_signature(std::string_view toml, std::string_view file,
                          Regexes regexes = Regexes::kChecked);

}  // namespace tvtriage
