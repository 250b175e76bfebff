#pragma once

#include <optional>
#include <string>
#include <vector>

#include "triage/comparison/samples.h"
#include "triage/diagnosis/diagnoser.h"

namespace tvtriage {

// One feature of two candidates. A side is null if that one lacks it.
struct Contrast {
  std::string name;
  Json first;
  Json second;
  std::string label;  // what it is, where that is known; otherwise its name
};

struct Comparison {
  struct Side {
    Candidate candidate;
    std::optional<Diagnosis> diagnosis;
    std::string text;  // of `file`
  };

  Side first;
  Side second;
  std::vector<Contrast> decisions;
  std::vector<Contrast> resources;
  std::string file;  // the source that both have; empty if there is none
};

// The passing candidate of the same task with the fewest different decisions. Throws Error if none.
Candidate nearest_pass(const Bundle& bundle, const Candidate& candidate, Diagnoser& diagnoser);

// The numbers of those of several candidates, found in one pass. It leaves out any that has none.
std::set<std::int64_t> nearest_passes(const Bundle& bundle, std::span<const Candidate> candidates,
                                      Diagnoser& diagnoser);

Json value_of(const Feature& feature);

Comparison compare(const Bundle& bundle, const Candidate& first, const Candidate& second,
                   Diagnoser& diagnoser);

}  // namespace tvtriage
