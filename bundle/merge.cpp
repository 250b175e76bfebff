#include "bundle/merge.h"

#include <set>
#include <tuple>

#include "base/error.h"
#include "bundle/attached_logs.h"
#include "bundle/digest.h"
#include "bundle/salvage.h"

namespace tvtriage {
namespace {

// Bundles from early releases have no uid, so derive one.
std::string identity_of(const Run& run) {
  if (!run.uid.empty()) return run.uid;
  const Json facts = {run.started, run.command, member(run.environment, "host")};
  return sha256(dump_json(facts)).substr(0, 32);
}

// Orders copies of one run by how far capture had got: a copy may have been taken while it ran.
// Of two that are as far, a whole one beats a damaged one.
auto progress_of(const Run& run) {
  const bool is_whole = std::none_of(run.gaps.begin(), run.gaps.end(), [](const std::string& gap) {
    return gap.starts_with(kLostToDamage);
  });
  return run.ended ? std::tuple(true, std::uint64_t{0}, std::uint64_t{0}, is_whole)
                   : std::tuple(false, run.spool.events, run.spool.logs, is_whole);
}

}  // namespace

class BundleMerger::Records {
 public:
  explicit Records(Bundle& merged) : merged_(merged) {}

  void add(const Bundle& input) {
    changed_ = false;
    later_runs_.clear();
    later_tasks_.clear();
    // Read children before parents, so that even during a capture every candidate has its task and
    // every task its run.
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
    renumbered_.clear();
    alike_.clear();
    input.for_each_candidate([&](const Candidate& candidate) {
      if (candidate.number > last) return;
      if (!task_ids.contains(candidate.task))
        throw Error("{}: damaged: task {} is missing", input.label(), candidate.task);
      add_candidate(input, candidate, task_ids[candidate.task]);
    });
    renumber_stalls();
    for (const auto& [number, example] : alike_) {
      Candidate candidate = merged_.candidate(number);
      if (!candidate.files.empty() || !renumbered_.contains(example)) continue;
      candidate.like = renumbered_[example];
      merged_.put(candidate);
    }
  }

  void finish() { attached_logs_.store(merged_); }
  bool changed() const { return changed_; }
  MergeCounts counts() const { return {std::ssize(runs_), std::ssize(numbers_), duplicates_}; }

 private:
  void renumber_stalls() {
    for (auto& [uid, run] : runs_) {
      if (!later_runs_.contains(run.id) || run.stalls.empty()) continue;
      for (Stall& stall : run.stalls) {
        for (Stall::Waiter& waiter : stall.waiters)
          waiter.candidate = renumbered_[waiter.candidate];
      }
      merged_.put(run);
    }
  }

  void copy(const Bundle& input, const Files& files, std::int64_t task) {
    Files& first = first_files_[task];
    for (const auto& [name, file] : files) {
      if (merged_.has_file(file)) continue;
      const auto similar = first.find(name);
      merged_.put_file(input.read(file), similar == first.end() ? nullptr : &similar->second);
      first.emplace(name, file);
    }
  }

  // Stores `other` in place of `kept` if `replaces`. Keeps the files of both, since an export or
  // --max-size may have left some out of either.
  template <typename Record>
  void combine(Record& kept, bool replaces, Record other, const Bundle& input, std::int64_t task) {
    const Files before = kept.files;
    if (replaces) std::swap(kept, other);
    if constexpr (std::is_same_v<Record, Candidate>) {
      if (kept.outcome == Outcome::kPassed) other.files.erase(std::string(file_name::kError));
      if (kept.files.empty() && !other.files.empty()) {
        kept.seal = other.seal;
        kept.like.reset();
      }
    }
    kept.files.merge(other.files);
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
    changed_ = attached_logs_.take_from(input, run) || changed_;
    const bool is_later = is_new || progress_of(run) > progress_of(kept->second);
    if (is_later) later_runs_.insert(run.id);
    combine(kept->second, is_later, run, input, 0);
    return run.id;
  }

  std::int64_t add_task(const Bundle& input, Task task, std::int64_t run, std::int64_t position) {
    const auto [kept, is_new] = tasks_.try_emplace({run, position});
    task.id = is_new ? std::ssize(tasks_) : kept->second.id;
    task.run = run;
    if (later_runs_.contains(run)) later_tasks_.insert(task.id);
    combine(kept->second, is_new || later_runs_.contains(run), task, input, 0);
    return task.id;
  }

  void add_candidate(const Bundle& input, Candidate candidate, std::int64_t task) {
    if (!candidate.origin)
      candidate.origin = {fs::path(input.label()).filename(), candidate.number};
    const auto [number, is_new] =
        numbers_.try_emplace({task, candidate.origin->number}, std::ssize(numbers_) + 1);
    renumbered_[candidate.number] = number->second;
    candidate.number = number->second;
    if (candidate.like) alike_[candidate.number] = *std::exchange(candidate.like, std::nullopt);
    candidate.task = task;
    Candidate kept = is_new ? Candidate() : merged_.candidate(candidate.number);
    duplicates_ += is_new ? 0 : 1;
    const bool is_fuller = candidate.thinning < kept.thinning;
    combine(kept, is_new || is_fuller || later_tasks_.contains(task), std::move(candidate), input,
            task);
  }

  using Place = std::pair<std::int64_t, std::int64_t>;

  Bundle& merged_;
  std::map<std::string, Run> runs_;
  std::map<Place, Task> tasks_;            // by run, and position in it
  std::map<Place, std::int64_t> numbers_;  // by task, and the number that capture gave
  std::map<std::int64_t, Files> first_files_;
  AttachedLogs attached_logs_;
  // The runs and tasks of which the current input has the most recent copy so far.
  std::set<std::int64_t> later_runs_;
  std::set<std::int64_t> later_tasks_;
  // For the current input: its candidate numbers -> merged ones, and merged number -> its `like`.
  std::map<std::int64_t, std::int64_t> renumbered_;
  std::map<std::int64_t, std::int64_t> alike_;
  std::int64_t duplicates_ = 0;
  bool changed_ = false;
};

BundleMerger::BundleMerger(Bundle& merged)
    : merged_(merged), records_(std::make_unique<Records>(merged)) {}

BundleMerger::~BundleMerger() = default;

void BundleMerger::add(const Bundle& input) {
  merged_.transaction([&] { records_->add(input); });
  adds_to_first_ = adds_to_first_ || (inputs_ > 0 && records_->changed());
  ++inputs_;
}

MergeCounts BundleMerger::finish() {
  merged_.transaction([&] { records_->finish(); });
  MergeCounts counts = records_->counts();
  counts.adds_to_first = adds_to_first_;
  return counts;
}

}  // namespace tvtriage
