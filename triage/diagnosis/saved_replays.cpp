#include "triage/diagnosis/saved_replays.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "triage/diagnosis/diagnoser.h"

namespace tvtriage {
namespace {

// The ways to choose `some` of `all`.
double choices(int all, int some) {
  double ways = 1;
  for (int each = 1; each <= some; ++each) ways *= static_cast<double>(all - some + each) / each;
  return ways;
}

bool may_share_device(const DeviceRecord& a, const DeviceRecord& b) {
  const auto agree = [](const std::string& first, const std::string& second) {
    return first.empty() || second.empty() || first == second;
  };
  return agree(a.address(), b.address()) && agree(a.key(), b.key()) && agree(a.host(), b.host());
}

bool may_break_device(const Candidate& candidate, const Diagnosis& failure) {
  if (failure.sticky) return candidate.step != Step::kAllocate;
  return candidate.step >= Step::kRun && !candidate.device.address().empty() &&
         (failure.cause->has(Trait::kNoAnswer) || failure.cause->has(Trait::kCrash));
}

// The first kernel that may have broken the device, in the failures that lead up to `victim`.
std::int64_t culprit_of(const Bundle& bundle, const Candidate& victim, const Catalogue& catalogue) {
  constexpr std::int64_t kFurthestBack = 1000;
  const std::optional<Diagnosis> own = diagnose_recorded(bundle, victim, catalogue);
  if (!own || victim.step == Step::kBuild || (victim.step >= Step::kRun && !own->sticky)) return 0;
  const std::int64_t run = bundle.task(victim.task).run;
  std::int64_t culprit = 0;
  for (std::int64_t number = victim.number - 1;
       number > std::max<std::int64_t>(0, victim.number - kFurthestBack); --number) {
    const Candidate earlier = bundle.candidate(number);
    if (earlier.task != victim.task && bundle.task(earlier.task).run != run) break;
    if (earlier.step == Step::kBuild || !may_share_device(earlier.device, victim.device)) continue;
    const std::optional<Diagnosis> failure = diagnose_recorded(bundle, earlier, catalogue);
    if (!failure) break;
    if (may_break_device(earlier, *failure)) culprit = number;
  }
  return culprit;
}

}  // namespace

std::vector<Attempt> saved_attempts(std::string_view text) {
  std::vector<Attempt> attempts;
  try {
    for (const Json& each : parse_json(text)) attempts.push_back(saved_attempt(each));
  } catch (const Error&) {
    attempts.clear();
  }
  return attempts;
}

std::vector<std::vector<Attempt>> saved_replays(const Bundle& bundle, const Candidate& candidate) {
  constexpr std::size_t kMostRead = 50;
  std::vector<std::string> names = names_under(candidate.files, file_name::kAttemptFolder);
  std::vector<std::vector<Attempt>> replays;
  std::set<std::string> checked_places;
  for (; !names.empty() && replays.size() < kMostRead; names.pop_back()) {
    std::vector<Attempt> attempts = saved_attempts(bundle.read(candidate.files, names.back()));
    std::erase_if(attempts, [&](const Attempt& each) {
      // A later check that passed, perhaps with a larger tolerance, takes the place of one that
      // failed.
      const bool is_superseded =
          each.failure && each.failure->step == Step::kCheck && checked_places.contains(each.where);
      const bool is_other_code = !each.rebuilt_from.empty() && !each.reduction;
      return !each.ran() || is_other_code || !each.fix.is_null() || is_superseded;
    });
    for (const Attempt& each : attempts) {
      if (each.passed_check()) checked_places.insert(each.where);
    }
    if (!attempts.empty()) replays.push_back(std::move(attempts));
  }
  return replays;
}

std::optional<Recurrence> recurrence_of(const std::vector<Attempt>& attempts, const Bundle& bundle,
                                        const Candidate& candidate, const Catalogue& catalogue) {
  using enum Recurrence::Pattern;
  constexpr double kLeastOdds = 20;
  Recurrence result{candidate.number};
  std::map<std::string, std::set<bool>> outcomes;  // by device
  for (const Attempt& attempt : attempts) {
    if (!attempt.ran() || attempt.failed_before(candidate)) continue;
    ++result.attempts;
    result.failures += attempt.failure ? 1 : 0;
    outcomes[attempt.where].insert(attempt.failure.has_value());
  }
  if (result.attempts < 2) return std::nullopt;
  bool varies_on_one = false;
  for (const auto& [device, seen] : outcomes) {
    varies_on_one = varies_on_one || seen.size() > 1;
    if (seen.contains(true) || result.failures == 0) result.devices.push_back(device);
  }
  if (result.failures == 0) {
    result.culprit = culprit_of(bundle, candidate, catalogue);
    result.pattern = result.culprit != 0 ? kVictim : kNever;
  } else if (result.failures == result.attempts) {
    result.pattern = kAlways;
  } else if (varies_on_one) {
    result.pattern = kFlaky;
  } else {
    // A flaky kernel's failures could fall on one device by chance.
    const bool is_beyond_chance = choices(result.attempts, result.failures) >= kLeastOdds - 0.5;
    result.pattern = is_beyond_chance ? kDevice : kFlakyOrDevice;
  }
  return result;
}

std::optional<Recurrence> saved_recurrence(const Bundle& bundle, const Candidate& candidate,
                                           const Catalogue& catalogue) {
  for (const std::vector<Attempt>& attempts : saved_replays(bundle, candidate)) {
    if (attempts.size() > 1) return recurrence_of(attempts, bundle, candidate, catalogue);
  }
  return std::nullopt;
}

}  // namespace tvtriage
