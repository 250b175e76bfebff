#pragma once

#include <functional>
#include <map>
#include <mutex>

#include "replay/reduce/trials.h"

namespace tvtriage {

struct SearchListeners {
  std::function<void(const Variant&)> on_better;
  std::function<void(std::string_view reduction, const Variant& best, std::int64_t tries)> on_try;
};

// Takes a variant through every kind of reduction, again and again, until nothing more goes.
class Search {
 public:
  // There is one job for each of `trials`. `first` fails as `wanted` says, at least now and then.
  Search(std::vector<Trials*> trials, Variant first, FailureMark wanted, bool is_flaky,
         const Catalogue& catalogue, SearchListeners listeners);

  // False if the time ran out first. Throws NotRun, and keeps what it has.
  bool run(const Deadline& budget);

  // Each is smaller than the one before.
  const std::vector<Variant>& history() const { return history_; }
  std::int64_t tries() const { return tries_; }
  double seconds_in_tries() const { return seconds_in_tries_; }

 private:
  struct Range {
    std::int64_t start;
    std::int64_t stop;
  };

  const Variant& best() const { return history_.back(); }
  bool fails_alike(Trials& trials, const Variant& variant);
  bool keeps_culprit(Trials& trials, const Variant& variant);
  std::optional<Variant> attempt(Trials& trials, std::size_t reduction, Range range);
  // The index of the first range that gave a better variant, which is then the best.
  std::optional<std::size_t> take_first(std::size_t reduction, const std::vector<Range>& ranges);
  void cut_to_first_failing_step(const Deadline& budget);
  void sweep(std::size_t reduction, const Deadline& budget);

  std::vector<Trials*> trials_;
  std::vector<ReductionKind> kinds_;
  std::vector<Variant> history_;
  FailureMark wanted_;
  int repeats_;
  std::string culprit_;  // if not empty, the step that must stay the last
  const Catalogue& catalogue_;
  SearchListeners listeners_;
  std::mutex mutex_;                   // for all below
  std::map<std::string, bool> known_;  // by script
  std::int64_t tries_ = 0;
  double seconds_in_tries_ = 0;
};

}  // namespace tvtriage
