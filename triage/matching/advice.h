#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bundle/tuner.h"

namespace tvtriage {

// What is known of the run in which something failed. The default suits a log.
struct RunContext {
  const Tuner* tuner = &default_tuner();  // null if the run's tuner is not a known one
  bool tuner_is_assumed = true;
  std::string tuner_name;  // as the task gives it
  std::string backend;     // the target's kind
  std::optional<Step> step;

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
  std::string text;
};

// The text of the case that fits best, or null. One for the situation beats one with other
// conditions, which beats one with none; among equals a tuner's own wins, then the first.
const std::string* best_advice(const std::vector<AdviceCase>& cases, std::string_view situation,
                               const RunContext& context);

}  // namespace tvtriage
