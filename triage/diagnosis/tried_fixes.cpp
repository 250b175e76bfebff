#include "triage/diagnosis/tried_fixes.h"

#include <algorithm>

#include "triage/diagnosis/saved_replays.h"

namespace tvtriage {

const std::vector<TriedFixes::Trial>& TriedFixes::trials() {
  if (trials_) return *trials_;
  std::vector<Trial>& all = trials_.emplace();
  const auto add = [&](const Files& files, std::int64_t run, const Candidate& candidate) {
    for (const std::string& name : names_under(files, file_name::kAttemptFolder)) {
      for (Attempt& each : saved_attempts(bundle_.read(files, name))) {
        each.candidate = candidate.number;
        if (each.ran() && !each.fix.is_null())
          all.push_back({run, candidate.device.key(), std::move(each)});
      }
    }
  };
  for (const Run& run : bundle_.runs()) add(run.files, run.id, {});
  for (const std::int64_t number : bundle_.candidates_with(file_name::kAttemptFolder)) {
    const Candidate candidate = bundle_.candidate(number);
    add(candidate.files, bundle_.task(candidate.task).run, candidate);
  }
  std::stable_sort(all.begin(), all.end(),
                   [](const Trial& a, const Trial& b) { return a.attempt.time < b.attempt.time; });
  return all;
}

DeviceRecord TriedFixes::survey_of(std::int64_t run, const DeviceRecord& device) {
  DeviceRecord last;
  for (const Trial& each : trials()) {
    if (each.run == run && each.device_key == device.key() && !each.attempt.survey.empty())
      last = each.attempt.survey;
  }
  return last;
}

std::optional<bool> TriedFixes::worked(std::int64_t run, const Json& changes) {
  std::map<std::int64_t, bool> passed;  // by candidate
  for (const auto& [its_run, device_key, attempt] : trials()) {
    if (its_run == run && attempt.fix == changes)
      passed[attempt.candidate] = attempt.verdict == Verdict::kPassed;
  }
  if (passed.empty()) return std::nullopt;
  return std::all_of(passed.begin(), passed.end(), [](const auto& each) { return each.second; });
}

}  // namespace tvtriage
