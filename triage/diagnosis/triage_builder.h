#pragma once

#include <string>
#include <vector>

#include "triage/diagnosis/findings.h"
#include "triage/diagnosis/task_summary.h"

namespace tvtriage {

enum class Status { kHealthy, kInconclusive, kFailures };
std::string_view name_of(Status status);

struct Triage {
  Counts counts;
  std::vector<Finding> findings;
  std::vector<std::string> notes;  // caveats about the result
  bool incomplete = false;         // some run was cut short, or is still running
  bool counts_errors = false;      // the logs name no candidates, so each error counts as one
  bool of_one_bundle = false;      // so its candidate numbers are valid for `show` and `replay`
  std::string bundle;              // if so, its name for `Bundle::open`
  Status status = Status::kInconclusive;
  std::string why_inconclusive;   // a sentence
  bool is_all_ignorable = false;  // of the failures, even after `findings` has been narrowed
  std::vector<TaskSummary> tasks;
  std::optional<WallTime> wall_time;  // of all tasks
  double run_seconds = 0;             // from start to end, of the runs that have a wall time
  // In a healthy bundle whose results were not checked: the command that could do so.
  enum class Unchecked { kNothing, kForVerify, kForCapture } unchecked = Unchecked::kNothing;
  std::int64_t subject = 0;  // the candidate that a bug report is to be about, if any
};

// Accumulates a Triage as the inputs are read.
struct TriageBuilder {
  // Later tasks share one row.
  static constexpr std::int64_t kMaxTasks = 10000;

  Counts counts;
  FindingCollector findings;
  std::vector<std::string> notes;
  bool incomplete = false;
  bool has_unread_parts = false;  // of an input, in which there may be failures
  bool has_bundles = false;
  double run_seconds = 0;

  // Numbers start at 1. An empty name is replaced by one made of that number.
  std::int64_t new_task(std::string_view name = "");
  // 0 stands for candidates whose task is not known.
  TaskSummary& task(std::int64_t number) { return tasks_[number <= kMaxTasks ? number : 0]; }
  // Adds to the counts of the run and of the task. Gives the number of the first candidate.
  std::int64_t count(const Counts& more, std::int64_t task_number) {
    task(task_number).counts += more;
    return (counts += more).total - more.total + 1;
  }
  // Drops repeats, and all but the first few.
  void add_note(std::string note);
  Triage finish(const Catalogue& catalogue);

 private:
  void relate_to_tasks(Finding& finding);
  std::string why_inconclusive() const;

  std::vector<TaskSummary> tasks_ = {{.name = "(unnamed)"}};
  std::int64_t last_task_ = 0;
};

}  // namespace tvtriage
