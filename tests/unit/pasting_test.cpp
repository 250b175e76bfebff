// Seeded property tests: pasting changes no cause. The messages are the signatures' own examples.
#include "pasting.h"

#include <cstdlib>

namespace tvtriage {
namespace {

using pasting::Change;
using pasting::Random;

struct Sample {
  std::string log;
  std::string cause;
};

std::string in_a_log(const std::string& message, std::size_t format) {
  std::string error = traceback("tvm.error.TVMError: " + message);
  switch (format % 4) {
    case 0:
      return error;
    case 1:
      return autotvm_pass(1) + autotvm_failure(2, error);
    case 2:
      return auto_scheduler_failure(1, "RuntimeDeviceError", error);
    default:
      return meta_schedule_pass(1) + meta_schedule_failure(2, error);
  }
}

std::string cause_in(const std::string& log) {
  const Triage triage = triage_of_log(log);
  return triage.findings.empty() ? "none" : triage.findings.front().diagnosis.cause->id;
}

// Each text has draws of its own, so that a new example does not change those of the others.
// TVTRIAGE_SEED=N tries other draws.
Random seeded_by(std::string_view text) {
  const char* seed = std::getenv("TVTRIAGE_SEED");
  const std::string all = fmt::format("{} {}", seed == nullptr ? "1" : seed, text);
  std::seed_seq sequence(all.begin(), all.end());
  return Random(sequence);
}

std::vector<Sample> samples() {
  std::vector<Sample> all;
  for (std::size_t format = 0; format < 4; ++format) {
    all.push_back({in_a_log("the table has no row 'a'", format), "unknown"});
  }
  for (const Signature& signature : Catalogue::builtin().signatures()) {
    for (const Pattern& pattern : signature.patterns) {
      // Capture writes the anchored ones and knows the step; no log does.
      if (pattern.harmless || !pattern.steps.empty() || pattern.regex.source().starts_with('^'))
        continue;
      for (const Example& example : pattern.examples) {
        if (contains(example.text, "Traceback") || contains(example.text, "all_cost") ||
            contains(example.text, "File \"")) {
          continue;  // a log already
        }
        all.push_back({in_a_log(example.text, seeded_by(example.text)()), signature.id});
      }
    }
  }
  return all;
}

TEST(Pasting, NoSingleChangeAltersTheCause) {
  for (const Sample& sample : samples()) {
    Random random = seeded_by(sample.log);
    EXPECT_EQ(cause_in(sample.log), sample.cause) << sample.log;
    for (const std::vector<Change>& stage : pasting::stages()) {
      for (const Change& change : stage) {
        const std::string pasted = change.apply(sample.log, random);
        EXPECT_EQ(cause_in(pasted), sample.cause) << "<" << change.name << ">\n" << pasted;
      }
    }
  }
}

TEST(Pasting, NoMixOfChangesAltersTheCause) {
  for (const Sample& sample : samples()) {
    Random random = seeded_by(sample.log);
    for (int round = 0; round < 8; ++round) {
      std::string pasted = sample.log;
      std::string names;
      for (const std::vector<Change>& stage : pasting::stages()) {
        if (random() % 3 == 0) continue;
        const Change& change = stage[random() % stage.size()];
        // A terminal wraps what it shows, and it shows no colour codes or overwritten bars.
        if (contains(change.name, "wrapped") && pasted.find_first_of("\x1b\r") != std::string::npos)
          continue;
        pasted = change.apply(pasted, random);
        names += fmt::format("<{}>", change.name);
      }
      EXPECT_EQ(cause_in(pasted), sample.cause) << names << "\n" << replaced(pasted, {"\0", 1}, "");
    }
  }
}

}  // namespace
}  // namespace tvtriage
