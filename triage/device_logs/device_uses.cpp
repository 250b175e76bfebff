#include "triage/device_logs/device_uses.h"

#include <re2/re2.h>

#include <algorithm>
#include <cmath>

namespace tvtriage {
namespace {

DeviceUse device_use_of(const Candidate& candidate) {
  static const re2::RE2 random_part("[0-9a-f]{12}");
  const Session& session = candidate.session;
  const std::optional<std::string> artifact = artifact_of(candidate);
  const std::string file = session.file.empty() ? artifact.value_or("") : session.file;
  const std::string address = candidate.device.address();
  // The assumed length, in seconds, of a step whose end was not recorded.
  constexpr double kLongestStep = 60;
  const auto window = [](double start, double end) {
    return DeviceUse::Window{start, start == 0 || end >= start ? end : start + kLongestStep};
  };
  return {.candidate = candidate.number,
          .device = address.empty() ? 0 : std::hash<std::string>()(address),
          .name = name_hash(file),
          .content = artifact ? std::hash<std::string>()(candidate.files.at(*artifact).sha256) : 0,
          .has_random_name = re2::RE2::PartialMatch(file, random_part),
          .loaded = candidate.step > Step::kLoad ||
                    (candidate.step == Step::kLoad && candidate.outcome == Outcome::kPassed),
          .port = session.client_port,
          .connection = window(session.dialled, session.connected),
          .load = window(session.loading, session.loaded),
          .ended = session.ended};
}

}  // namespace

std::size_t name_hash(std::string_view file) {
  return file.empty() ? 0 : std::hash<std::string_view>()(stem_of(file));
}

bool overlap(const std::vector<const DeviceUse*>& uses) {
  return std::adjacent_find(uses.begin(), uses.end(), [](const DeviceUse* a, const DeviceUse* b) {
           return a->device != b->device && b->began() < a->ended;
         }) != uses.end();
}

double DeviceUses::update(const Bundle& bundle) {
  double earliest_change = INFINITY;
  const auto read = [&](const Candidate& candidate) {
    last_read_ = std::max(last_read_, candidate.number);
    if (candidate.outcome == Outcome::kUnfinished) unfinished_.insert(candidate.number);
    if (candidate.step.value_or(Step::kBuild) == Step::kBuild) return;
    if (!run_of_task_.contains(candidate.task))
      run_of_task_[candidate.task] = bundle.task(candidate.task).run;
    DeviceUse use = device_use_of(candidate);
    use.run = run_of_task_[candidate.task];
    if (std::exchange(by_candidate_[candidate.number], use) != use && use.began() != 0)
      earliest_change = std::min(earliest_change, use.began());
  };
  for (const std::int64_t number : std::exchange(unfinished_, {})) read(bundle.candidate(number));
  bundle.for_each_candidate(read, last_read_ + 1);
  return earliest_change;
}

std::vector<const DeviceUse*> DeviceUses::in_order() const {
  std::vector<const DeviceUse*> uses;
  uses.reserve(by_candidate_.size());
  for (const auto& [number, use] : by_candidate_) uses.push_back(&use);
  std::stable_sort(uses.begin(), uses.end(),
                   [](const DeviceUse* a, const DeviceUse* b) { return a->began() < b->began(); });
  return uses;
}

}  // namespace tvtriage
