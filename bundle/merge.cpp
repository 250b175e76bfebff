#include "bundle/merge.h"

#include <algorithm>
#include <tuple>

#include "base/error.h"
#include "bundle/digest.h"

namespace tvtriage {
namespace {

// Early bundles have no uid.
std::string identity_of(const Run& run) {
  if (!run.uid.empty()) return run.uid;
  const Json facts = {run.started, run.command, member(run.environment, "host")};
  return sha256(dump_json(facts)).substr(0, 32);
}

// A copy may have been taken while capture ran, or exported without some files.
auto fullness(const Run& run) {
  return std::tuple(run.ended.has_value(), run.spool.events, run.files.size());
}
auto fullness(const Task& task) { return std::tuple(task.files.size(), task.settings.size()); }
auto fullness(const Candidate& candidate) {
  const auto code = std::count_if(candidate.files.begin(), candidate.files.end(),
                                  [](const auto& file) { return !is_message_file(file.first); });
  return std::tuple(candidate.outcome != Outcome::kUnfinished, code, candidate.step);
}

class Merger {
 public:
  explicit Merger(Bundle& merged) : merged_(merged) {}

  void add(const Bundle& input) {
    changed_ = false;
    // In this order, so that a capture under way cannot give a record before its owner.
    const std::int64_t last = input.last_number();
    const std::map<std::int64_t, Task> tasks = input.tasks();
    std::map<std::int64_t, std::int64_t> run_ids;
    for (const Run& run : input.runs()) run_ids[run.id] = add_run(input, run);
    std::map<std::int64_t, std::int64_t> task_ids;
    std::map<std::int64_t, std::int64_t> tasks_in_run;
    for (const auto& [id, task] : tasks) {
      if (!run_ids.contains(task.run))
        throw Error("{}: damaged: run {} is missing", input.label(), task.run);
      task_ids[id] = add_task(input, task, run_ids[task.run], tasks_in_run[task.run]++);
    }
    input.for_each_candidate([&](const Candidate& candidate) {
      if (candidate.number > last) return;
      if (!task_ids.contains(candidate.task))
        throw Error("{}: damaged: task {} is missing", input.label(), candidate.task);
      add_candidate(input, candidate, task_ids[candidate.task]);
    });
  }

  bool changed() const { return changed_; }
  MergeCounts counts() const { return {std::ssize(runs_), std::ssize(numbers_), duplicates_}; }

 private:
  void copy(const Bundle& input, const Files& files, std::int64_t task) {
    Files& first = first_files_[task];
    for (const auto& [name, file] : files) {
      const auto similar = first.find(name);
      merged_.put_file(input.read(file), similar == first.end() ? nullptr : &similar->second);
      first.emplace(name, file);
    }
  }

  // Makes `kept` the fuller of the two, with the logs of both.
  template <typename Record>
  void combine(Record& kept, bool is_new, Record other, const Bundle& input, std::int64_t task) {
    const Files before = kept.files;
    const bool replaces = is_new || fullness(other) > fullness(kept);
    if (replaces) std::swap(kept, other);
    for (const std::string& name : names_under(other.files, file_name::kLogFolder))
      kept.files.emplace(name, other.files.at(name));
    Files fresh = kept.files;
    std::erase_if(fresh, [&](const auto& file) {
      return before.contains(file.first) && before.at(file.first) == file.second;
    });
    copy(input, fresh, task);
    if (!replaces && fresh.empty()) return;
    changed_ = true;
    merged_.put(kept);
  }

  std::int64_t add_run(const Bundle& input, Run run) {
    run.uid = identity_of(run);
    run.spool.path.clear();
    const auto [kept, is_new] = runs_.try_emplace(run.uid);
    run.id = is_new ? std::ssize(runs_) : kept->second.id;
    combine(kept->second, is_new, run, input, 0);
    return run.id;
  }

  std::int64_t add_task(const Bundle& input, Task task, std::int64_t run, std::int64_t position) {
    const auto [kept, is_new] = tasks_.try_emplace({run, position});
    task.id = is_new ? std::ssize(tasks_) : kept->second.id;
    task.run = run;
    combine(kept->second, is_new, task, input, 0);
    return task.id;
  }

  void add_candidate(const Bundle& input, Candidate candidate, std::int64_t task) {
    if (!candidate.origin)
      candidate.origin = {fs::path(input.label()).filename(), candidate.number};
    const auto [number, is_new] =
        numbers_.try_emplace({task, candidate.origin->number}, std::ssize(numbers_) + 1);
    candidate.number = number->second;
    candidate.task = task;
    Candidate kept = is_new ? Candidate() : merged_.candidate(candidate.number);
    duplicates_ += is_new ? 0 : 1;
    combine(kept, is_new, std::move(candidate), input, task);
  }

  using Place = std::pair<std::int64_t, std::int64_t>;

  Bundle& merged_;
  std::map<std::string, Run> runs_;
  std::map<Place, Task> tasks_;            // by run, and position in it
  std::map<Place, std::int64_t> numbers_;  // by task, and the number that capture gave
  std::map<std::int64_t, Files> first_files_;
  std::int64_t duplicates_ = 0;
  bool changed_ = false;
};

}  // namespace

MergeCounts merge_bundles(const std::vector<Bundle>& inputs, Bundle& merged) {
  Merger merger(merged);
  bool adds_to_first = false;
  for (const Bundle& input : inputs) {
    merged.transaction([&] { merger.add(input); });
    adds_to_first = adds_to_first || (&input != &inputs.front() && merger.changed());
  }
  MergeCounts counts = merger.counts();
  counts.adds_to_first = adds_to_first;
  return counts;
}

}  // namespace tvtriage
