#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json.h"

namespace tvtriage {

// What `reduce` made of a candidate, and what it found to be at fault.
// NOLINTNEXTLINE(bugprone-exception-escape): making a null Json cannot throw
struct Reduction {
  std::string title;
  std::string script;
  std::vector<std::string> steps;  // the names of those that are left
  std::int64_t steps_before = 0;
  std::string step;  // the one at fault; empty if it fails with none
  bool passes_without_step = false;
  std::string pass;  // the compiler pass that raises, if any
  std::string source_line;
  std::string malformed;           // what the tuner's verifier finds before that pass, if anything
  std::string bad_since;           // the pass after which the IR is first bad
  std::vector<std::string> cures;  // optional passes, without any one of which the script passes
  Json fix;                        // null unless one of those suits the whole candidate
  bool is_flaky = false;
  bool is_finished = false;  // nothing more could be taken away
  std::int64_t tries = 0;
  std::vector<std::string> notes;
  double seconds_in_tries = 0;
  bool is_well_formed = false;  // the verifier ran, and found nothing
};

void to_json(Json& json, const Reduction& reduction);
void from_json(const Json& json, Reduction& reduction);

// The innermost line of the compiler's own source in a native traceback: "src/ir/stmt.cc:12".
std::string source_line_in(const std::string& error);

}  // namespace tvtriage
