#pragma once

#include <string>
#include <vector>

#include "triage/diagnosis/findings.h"

namespace tvtriage {

struct Counts {
  std::int64_t total = 0;
  std::int64_t failed = 0;
  std::int64_t unfinished = 0;
  std::int64_t unreported = 0;  // a log counts them, but does not say how they ended

  std::int64_t passed() const { return total - failed - unfinished - unreported; }
};

struct Triage {
  Counts counts;
  std::vector<Finding> findings;
  std::vector<std::string> notes;  // caveats about the result
  bool incomplete = false;         // some run was cut short, or is still running
  bool counts_errors = false;      // the logs name no candidates, so each error counts as one
  bool of_one_bundle = false;      // so its candidate numbers are valid for `show` and `replay`
};

// Accumulates a Triage as the inputs are read.
struct TriageBuilder {
  Counts counts;
  FindingCollector findings;
  std::vector<std::string> notes;
  std::int64_t tasks = 0;
  bool incomplete = false;

  std::int64_t new_task() { return ++tasks; }
  // Drops repeats, and all but the first few.
  void add_note(std::string note);
  Triage finish(const Catalogue& catalogue);
};

}  // namespace tvtriage
