#include "replay/reduce/search.h"

#include <future>

namespace tvtriage {
namespace {

constexpr std::size_t kRemovingSteps = 0;
constexpr int kRepeatsIfFlaky = 5;

}  // namespace

Search::Search(std::vector<Trials*> trials, Variant first, FailureMark wanted, bool is_flaky,
               const Catalogue& catalogue, SearchListeners listeners)
    : trials_(std::move(trials)),
      kinds_(trials_.front()->reductions()),
      history_{std::move(first)},
      wanted_(std::move(wanted)),
      repeats_(is_flaky ? kRepeatsIfFlaky : 1),
      catalogue_(catalogue),
      listeners_(std::move(listeners)) {}

bool Search::fails_alike(Trials& trials, const Variant& variant) {
  {
    const std::lock_guard lock(mutex_);
    if (const auto found = known_.find(variant.script); found != known_.end()) return found->second;
  }
  bool is_alike = false;
  int tries = 0;
  const Deadline stopwatch(0);
  for (; tries < repeats_ && !is_alike; ++tries) {
    const TryOutcome outcome = trials.run(variant, false);
    is_alike = outcome.failure && mark_of(outcome, catalogue_) == wanted_;
  }
  const std::lock_guard lock(mutex_);
  tries_ += tries;
  seconds_in_tries_ += stopwatch.elapsed();
  return known_[variant.script] = is_alike;
}

// One wrong result or crash looks like any other. If it comes before the step that first caused it,
// then taking steps away has made a new bug.
bool Search::keeps_culprit(Trials& trials, const Variant& variant) {
  const std::int64_t steps = std::ssize(variant.steps);
  if (culprit_.empty() || steps == 1) return true;
  const std::optional<Variant> before = trials.simpler(kRemovingSteps, variant, steps - 1, steps);
  return !before || !fails_alike(trials, *before);
}

std::optional<Variant> Search::attempt(Trials& trials, std::size_t reduction, Range range) {
  std::optional<Variant> variant = trials.simpler(reduction, best(), range.start, range.stop);
  if (!variant || variant->size >= best().size) return std::nullopt;
  if (!culprit_.empty() && (variant->steps.empty() || variant->steps.back() != culprit_))
    return std::nullopt;
  if (!fails_alike(trials, *variant) || !keeps_culprit(trials, *variant)) return std::nullopt;
  variant->note = best().note;
  return variant;
}

std::optional<std::size_t> Search::take_first(std::size_t reduction,
                                              const std::vector<Range>& ranges) {
  std::vector<std::future<std::optional<Variant>>> jobs;
  jobs.reserve(ranges.size());
  for (std::size_t index = 0; index < ranges.size(); ++index) {
    jobs.push_back(std::async(std::launch::async, &Search::attempt, this, std::ref(*trials_[index]),
                              reduction, ranges[index]));
  }
  for (const auto& job : jobs) job.wait();
  listeners_.on_try(kinds_[reduction].name, best(), tries_);
  for (std::size_t index = 0; index < jobs.size(); ++index) {
    if (std::optional<Variant> better = jobs[index].get()) {
      listeners_.on_better(history_.emplace_back(std::move(*better)));
      return index;
    }
  }
  return std::nullopt;
}

void Search::cut_to_first_failing_step(const Deadline& budget) {
  for (std::int64_t passing = -1; passing + 1 < std::ssize(best().steps) && !budget.passed();) {
    const std::int64_t failing = std::ssize(best().steps);
    const std::int64_t middle = (passing + 1 + failing) / 2;
    if (!take_first(kRemovingSteps, {{middle, failing}})) passing = middle;
  }
  const bool has_message = wanted_.step <= Step::kLoad || wanted_.step == Step::kCostModel;
  if (!has_message && !best().steps.empty()) culprit_ = best().steps.back();
}

// From the end, since little depends on what comes last.
void Search::sweep(std::size_t reduction, const Deadline& budget) {
  const auto count = [&] { return trials_.front()->count(reduction, best()); };
  for (std::int64_t chunk = kinds_[reduction].in_chunks ? count() : 1; chunk > 0;
       chunk = chunk == 1 ? 0 : (chunk + 1) / 2) {
    const bool keeps_last = reduction == kRemovingSteps && !culprit_.empty();
    for (std::int64_t stop = count() - (keeps_last ? 1 : 0); stop > 0 && !budget.passed();) {
      std::vector<Range> ranges;
      for (; stop > 0 && ranges.size() < trials_.size(); stop = ranges.back().start)
        ranges.push_back({std::max<std::int64_t>(stop - chunk, 0), stop});
      if (const std::optional<std::size_t> taken = take_first(reduction, ranges))
        stop = std::min(ranges[*taken].start, count());
    }
  }
}

bool Search::run(const Deadline& budget) {
  cut_to_first_failing_step(budget);
  // It ends when every kind has had a turn since the last gain, the one that made it included.
  for (std::size_t turn = 0, idle = 0; idle < kinds_.size() && !budget.passed(); ++turn) {
    const std::size_t before = history_.size();
    sweep(turn % kinds_.size(), budget);
    idle = history_.size() == before ? idle + 1 : 0;
  }
  return !budget.passed();
}

}  // namespace tvtriage
