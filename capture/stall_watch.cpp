#include "capture/stall_watch.h"

#include <algorithm>

namespace tvtriage {
namespace {

constexpr double kTrackerPatience = 30;
constexpr double kOverrunPatience = 30;
constexpr double kSilencePatience = 300;
// A search or a compiler may compute for long, while a deadlock uses no processor.
constexpr double kBusyFactor = 4;
constexpr double kLeastBusyShare = 0.05;
// A longer pause between two checks means that capture was suspended, and the run with it.
constexpr double kLongestTick = 2;
constexpr std::size_t kMostWaiters = 64;

// Waiting for a device that another of the run's candidates is using does not count.
bool is_starving(const Activity& activity) {
  return !activity.tracker_waits.empty() &&
         std::none_of(activity.steps.begin(), activity.steps.end(),
                      [](const auto& open) { return open.second.step > Step::kConnect; });
}

void add_waiter(Stall& stall, std::int64_t candidate, Step step, int process) {
  if (stall.process == 0) stall.process = process;
  if (candidate != 0 && stall.waiters.size() < kMostWaiters)
    stall.waiters.push_back({candidate, std::string(name_of(step))});
}

}  // namespace

void StallWatch::advance(const Activity& activity, double seconds) {
  now_ += seconds;
  if (std::exchange(moves_, activity.moves) != activity.moves) {
    last_move_ = now_;
    last_use_.reset();
  }
  // Tuners give up a wait at their own limit and begin another, so waits add up until a grant.
  if (std::exchange(grants_, activity.grants) != activity.grants) starved_for_ = 0;
  if (is_starving(activity)) starved_for_ += seconds;

  std::map<std::int64_t, double> moments;
  for (const auto& [candidate, open] : activity.steps)
    moments[open.move] = moment_of_move_.try_emplace(open.move, now_).first->second;
  moment_of_move_ = std::move(moments);
}

double StallWatch::age_of(const Activity::OpenStep& step) const {
  return now_ - moment_of_move_.at(step.move);
}

bool StallWatch::has_recovered(const Activity& activity) const {
  if (stalled_->kind == Stall::Kind::kTracker) return activity.grants != grants_;
  if (stalled_->kind == Stall::Kind::kPastLimit)
    return !activity.steps.contains(stalled_->candidate);
  return activity.moves != moves_;
}

std::optional<Stall> StallWatch::tracker_stall(const Activity& activity) const {
  if (activity.tracker_waits.empty() || starved_for_ < patience_.value_or(kTrackerPatience))
    return std::nullopt;
  Stall stall{.kind = Stall::Kind::kTracker, .seconds = starved_for_};
  for (const auto& [id, wait] : activity.tracker_waits) {
    add_waiter(stall, wait.candidate, Step::kConnect, wait.process);
    if (!stall.key.empty()) continue;
    stall.tracker = wait.tracker;
    stall.key = wait.device_key;
  }
  stall.was_served = activity.served_keys.contains(stall.key);
  return stall;
}

std::optional<Stall> StallWatch::overrun(const Activity& activity) const {
  for (const auto& [candidate, open] : activity.steps) {
    if (open.limit <= 0 || age_of(open) < open.limit + patience_.value_or(kOverrunPatience))
      continue;
    Stall stall{.kind = Stall::Kind::kPastLimit, .seconds = age_of(open)};
    add_waiter(stall, candidate, open.step, open.process);
    return stall;
  }
  return std::nullopt;
}

std::optional<Stall> StallWatch::silence(const RunState& run) {
  const Activity& activity = run.activity;
  if (!run.expects_progress && !patience_) return std::nullopt;
  double explained = 0;
  for (const auto& [candidate, open] : activity.steps) {
    if (open.limit > 0) return std::nullopt;  // `overrun` watches that step
    explained = std::max(explained, open.task_limit);
  }
  const double patience = patience_.value_or(kSilencePatience);
  const double unexplained = now_ - last_move_ - explained;
  if (unexplained < patience / 2) return std::nullopt;
  // Processor time is compared over spans of half the patience.
  if (!last_use_) last_use_ = {now_, run.processor_seconds()};
  if (now_ - last_use_->moment < patience / 2) return std::nullopt;
  const ProcessorUse use{now_, run.processor_seconds()};
  const bool is_busy =
      use.seconds - last_use_->seconds > kLeastBusyShare * (use.moment - last_use_->moment);
  last_use_ = use;

  // Before tuning begins, a script may compute for as long as it likes.
  const bool may_be_busy = unexplained < kBusyFactor * patience || (!run.is_tuning && !patience_);
  if (is_busy && may_be_busy) return std::nullopt;

  Stall stall{.kind = Stall::Kind::kSilence, .seconds = now_ - last_move_};
  // The steps that are furthest on come first.
  for (const bool of_builds : {false, true}) {
    for (const auto& [candidate, open] : activity.steps) {
      if ((open.step == Step::kBuild) == of_builds)
        add_waiter(stall, candidate, open.step, open.process);
    }
  }
  for (const auto& [id, call] : activity.tuner_calls) add_waiter(stall, 0, {}, call.process);
  return stall;
}

std::optional<Stall> StallWatch::check(const RunState& run, double seconds) {
  if (patience_ == 0) return std::nullopt;
  const Activity& activity = run.activity;
  const bool was_stalled = stalled_.has_value();
  if (stalled_ && has_recovered(activity)) stalled_.reset();
  advance(activity, std::min(seconds, kLongestTick));
  if (was_stalled) return std::nullopt;

  std::optional<Stall> stall = tracker_stall(activity);
  if (!stall) stall = overrun(activity);
  if (!stall && !is_starving(activity)) stall = silence(run);
  if (stall) stalled_ = {stall->kind, stall->waiters.empty() ? 0 : stall->waiters[0].candidate};
  return stall;
}

}  // namespace tvtriage
