#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bundle/records.h"
#include "bundle/tuner.h"
#include "triage/matching/regex.h"

namespace tvtriage {

// Where the reader meets the advice, which decides what commands are of use to them.
enum class AdviceSource { kLog, kBundle, kReplay, kDoctor };

// What is known of the run in which something failed. Empty text is unknown. The default suits a
// log.
struct RunContext {
  const Tuner* tuner = &default_tuner();  // null if the run's tuner is not a known one
  bool tuner_is_assumed = true;
  std::string tuner_name;  // as the task gives it
  std::string backend;     // the target's kind
  std::optional<Step> step;
  AdviceSource source = AdviceSource::kLog;
  std::string platform;  // on which the error arose: "linux", "android"
  std::string runner;    // "local" or "remote"
  std::string target;    // as JSON
  Json values;           // for `{@name}` in advice

  // Whether patterns that belong to the tuner `owner` apply to this run. Null means a general
  // pattern.
  bool admits(const Tuner* owner) const {
    return owner == nullptr || tuner_is_assumed || tuner == nullptr || tuner == owner;
  }
};
RunContext context_of(const Task& task, std::optional<Step> step = {});

// Advice that holds only under some conditions. An empty list is no condition.
struct AdviceCase {
  const Tuner* owner = nullptr;  // it is only for this tuner's runs
  std::vector<std::string> situations;
  std::vector<std::string> tuner_names;
  std::vector<std::string> backends;
  std::vector<Step> steps;
  std::vector<std::string> platforms;
  std::vector<std::string> runners;
  std::vector<AdviceSource> sources;
  std::string text;
};

// The text of the case that fits best, or null. One for the situation wins, then the one with the
// most conditions, then a tuner's own, then the first.
const std::string* best_advice(const std::vector<AdviceCase>& cases, std::string_view situation,
                               const RunContext& context);

// Text that shows something about a run, such as a path that only Android has.
struct ContextClue {
  std::string RunContext::*field = nullptr;
  std::string value;
  Regex regex;
  Regex unless;

  bool is_in(std::string_view text) const {
    return regex.found_in(text) && !(unless && unless.found_in(text));
  }
};

// What the advice of all causes shares.
struct AdviceVocabulary {
  std::vector<AdviceCase> terms;  // each has its name as its situation
  std::vector<ContextClue> clues;

  // Fills in those fields of `context` that are empty and that `text` shows.
  void infer(std::string_view text, RunContext& context) const;
  // The name of the tuner that `text` shows, or empty text.
  std::string tuner_shown_by(std::string_view text) const;
  // Fills in the placeholders. Leaves out each sentence for which a value is lacking.
  std::string write(std::string_view advice, Json facts, const RunContext& context) const;
};

// Leaves out the sentences that name a command which is of no use with this source.
std::string without_useless_commands(std::string_view advice, AdviceSource source);

}  // namespace tvtriage
