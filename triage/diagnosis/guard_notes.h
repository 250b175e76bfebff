// What `capture --guard` and `--check` did, as the hooks record it in each task's settings.
#pragma once

#include <map>

#include "bundle/records.h"

namespace tvtriage {

// The first line of the error of a rejected candidate that is kept as an example.
constexpr std::string_view kGuardRejection = "The guard rejected this candidate.";

struct GuardCounts {
  std::int64_t sampled = 0;
  std::int64_t for_cost_model = 0;
  std::int64_t for_limits = 0;
  std::int64_t for_compiler = 0;
  std::int64_t for_result = 0;
  bool lacks_limits = false;  // of a GPU
  std::string fault;          // that turned it off

  std::int64_t rejected() const { return for_cost_model + for_limits + for_compiler + for_result; }
  bool rejected_all() const { return sampled > 0 && rejected() >= sampled && fault.empty(); }
};

// Nothing if the task was not guarded.
std::optional<GuardCounts> guard_counts(const Task& task);
std::vector<std::string> guard_notes(const std::map<std::int64_t, Task>& tasks);
std::vector<std::string> check_notes(const std::map<std::int64_t, Task>& tasks);

}  // namespace tvtriage
