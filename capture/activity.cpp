#include "capture/activity.h"

#include <algorithm>
#include <cerrno>
#include <csignal>

namespace tvtriage {

void Activity::note_candidate_event(const Event& event, const Candidate& candidate,
                                    const Task& task) {
  using enum Event::Kind;
  if (event.kind != kDetail || event.limit_seconds > 0) ++moves;
  if (event.kind != kDetail) abandoned_steps.erase(candidate.number);
  if (event.kind == kJob || event.kind == kResult) {
    steps.erase(candidate.number);
    std::erase_if(tracker_waits,
                  [&](const auto& wait) { return wait.second.candidate == candidate.number; });
    return;
  }
  if (event.kind == kStep) {
    const auto [found, is_new] = steps.try_emplace(candidate.number);
    OpenStep& open = found->second;
    const bool is_build = event.details.step == Step::kBuild;
    // A worker's limit covers all the steps of its job.
    const bool limit_goes_on = !is_new && open.limit > 0 && open.in_worker && event.in_worker;
    open = {*event.details.step,
            event.process,
            event.in_worker,
            is_build ? task.settings.build_limit() : task.settings.run_limit(),
            limit_goes_on ? open.limit : 0,
            limit_goes_on ? open.move : moves};
  }
  const auto open = steps.find(candidate.number);
  if (open == steps.end() || event.limit_seconds <= 0) return;
  open->second.limit = event.limit_seconds;
  open->second.move = moves;
  if (event.process != 0) open->second.process = event.process;
}

void Activity::note_wait(const Event& event, std::int64_t candidate) {
  const WaitDetails& wait = event.wait;
  auto& waits = wait.tracker.empty() ? tuner_calls : tracker_waits;
  if (wait.is_over) {
    waits.erase(wait.id);
  } else {
    waits[wait.id] = {wait.tracker, wait.device_key, event.process, candidate};
  }
  if (!wait.is_granted) return;
  ++moves;
  ++grants;
  served_keys.insert(wait.device_key);
}

void Activity::forget_dead_processes() {
  const auto is_dead = [](const auto& entry) {
    return entry.second.process > 0 && ::kill(entry.second.process, 0) != 0 && errno == ESRCH;
  };
  std::erase_if(tracker_waits, is_dead);
  std::erase_if(tuner_calls, is_dead);
  std::erase_if(steps, [&](const auto& open) {
    return is_dead(open) && abandoned_steps.insert(open).second;
  });
}

std::int64_t Activity::other_candidate_in(int process, std::int64_t candidate) const {
  const auto found = std::find_if(steps.begin(), steps.end(), [&](const auto& open) {
    return open.second.process == process && open.first != candidate;
  });
  return found == steps.end() ? 0 : found->first;
}

// No event ends a build, so a tuner that builds a batch and then runs it leaves those steps open.
std::int64_t Activity::candidate_in_tuner() const {
  std::pair<std::int64_t, std::int64_t> latest;  // its move, and its candidate
  int running = 0;
  for (const auto* some : {&steps, &abandoned_steps}) {
    for (const auto& [candidate, open] : *some) {
      if (open.in_worker) continue;
      running += open.step == Step::kBuild ? 0 : 1;
      latest = std::max(latest, {open.move, candidate});
    }
  }
  return running > 1 ? 0 : latest.second;
}

}  // namespace tvtriage
