#include "triage/diagnosis/stall_diagnosis.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "base/time_stamp.h"
#include "triage/matching/python_stack.h"

namespace tvtriage {
namespace {

constexpr std::size_t kWaitersNamed = 8;

// "candidates 3, 4 in connect".
std::string waiters_text(const Stall& stall) {
  if (stall.waiters.empty()) return "no candidate is in progress";
  std::vector<std::string> parts;
  for (const auto& [candidate, step] : stall.waiters) {
    if (parts.size() < kWaitersNamed) parts.push_back(fmt::format("{} in {}", candidate, step));
  }
  const std::size_t more = stall.waiters.size() - parts.size();
  return fmt::format("waiting: candidate {}{}", fmt::join(parts, ", "),
                     more > 0 ? fmt::format(" and {} more", more) : "");
}

std::string_view tracker_situation(const Stall& stall) {
  const auto has_servers = [](const auto& pool) { return pool.second.servers > 0; };
  const auto pool = stall.pools.find(stall.key);
  if (pool != stall.pools.end() && has_servers(*pool)) return "all-busy";
  if (stall.was_served) return "servers-gone";
  return std::any_of(stall.pools.begin(), stall.pools.end(), has_servers) ? "wrong-key"
                                                                          : "no-servers";
}

Diagnosis diagnose_tracker(const Stall& stall, const RunContext& context,
                           const Catalogue& catalogue) {
  if (!stall.tracker_error.empty()) {
    return proven(
        catalogue, proof::kUnreachable, {{"address", stall.tracker}},
        {"tracker", fmt::format("{} gives no answer: {}", stall.tracker, stall.tracker_error)},
        context);
  }
  Json facts = {{"key", stall.key}, {"address", stall.tracker}};
  if (const std::string keys = served_keys(stall.pools); !keys.empty()) facts["keys"] = keys;
  Diagnosis diagnosis =
      proven(catalogue, proof::kNoServer, std::move(facts),
             {"tracker", fmt::format("the run asks for '{}'; {} has {}", stall.key, stall.tracker,
                                     describe(stall.pools))},
             context);
  diagnosis.situation = tracker_situation(stall);
  advise(diagnosis, context);
  return diagnosis;
}

}  // namespace

std::string stall_text(const Stall& stall) {
  const auto of_day =
      static_cast<int>(std::fmod(std::clamp(stall.since, 0.0, 1e12), kSecondsInDay));
  const std::string span = fmt::format("for {:.0f} s, since {:02}:{:02}:{:02} UTC", stall.seconds,
                                       of_day / 3600, of_day / 60 % 60, of_day % 60);
  if (stall.kind == Stall::Kind::kTracker) return "the run has waited for the tracker " + span;
  if (stall.kind == Stall::Kind::kSilence || stall.waiters.empty())
    return "nothing has moved " + span;
  return fmt::format("candidate {} has held its worker{} {}", stall.waiters.front().candidate,
                     stall.process != 0 ? fmt::format(" (process {})", stall.process) : "", span);
}

Diagnosis diagnose_stall(const Stall& stall, std::string_view stack, const RunContext& context,
                         const Catalogue& catalogue) {
  const Evidence state{"stall", fmt::format("{}; {}", stall_text(stall), waiters_text(stall))};
  // With no key, the run was still connecting. If the tracker answers us, it is not to blame.
  if (stall.kind == Stall::Kind::kTracker && (!stall.key.empty() || !stall.tracker_error.empty())) {
    Diagnosis diagnosis = diagnose_tracker(stall, context, catalogue);
    diagnosis.evidence.push_back(state);
    return diagnosis;
  }
  Json facts = Json::object();
  if (!stall.waiters.empty()) facts["candidate"] = stall.waiters.front().candidate;
  Diagnosis diagnosis = proven(catalogue, proof::kNoProgress, std::move(facts), state, context);
  if (const std::string place = whereabouts(stack); !place.empty())
    diagnosis.evidence.push_back({"stack", "Python stood still" + place.substr(1)});
  if (!stall.waiters.empty()) diagnosis.situation = "in-candidate";
  advise(diagnosis, context);
  return diagnosis;
}

}  // namespace tvtriage
