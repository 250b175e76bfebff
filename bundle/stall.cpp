#include "bundle/stall.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace tvtriage {
namespace {

constexpr std::array<std::string_view, 3> kStallKinds = {"tracker", "past-limit", "silence"};

int whole_member(const Json& object, std::string_view key) {
  return static_cast<int>(std::clamp(number_member(object, key, 0), 0.0, 2e9));
}

}  // namespace

std::string served_keys(const DevicePools& pools) {
  constexpr std::size_t kMostKeys = 8;
  std::vector<std::string> keys;
  for (const auto& [key, pool] : pools) {
    if (pool.servers > 0 && keys.size() < kMostKeys) keys.push_back(clip(key, 60));
  }
  return fmt::format("{}", fmt::join(keys, ", "));
}

std::string describe(const DevicePools& pools) {
  std::string text;
  for (const auto& [key, pool] : pools) {
    if (pool.servers == 0) continue;
    text += fmt::format("{}{} ({}, {} free{})", text.empty() ? "" : ", ", clip(key, 60),
                        counted(pool.servers, "server"), pool.free,
                        pool.waiting > 0 ? fmt::format(", {} waiting", pool.waiting) : "");
  }
  return text.empty() ? "no servers" : clip(text, 1000);
}

void to_json(Json& json, const Stall& stall) {
  json = {{"kind", kStallKinds.at(static_cast<std::size_t>(stall.kind))},
          {"since", stall.since},
          {"seconds", stall.seconds},
          {"ended", or_null(stall.ended)},
          {"waiting", Json::array()},
          {"process", stall.process},
          {"stack", stall.stack_file}};
  for (const auto& [candidate, step] : stall.waiters)
    json["waiting"].push_back({{"candidate", candidate}, {"step", step}});
  if (stall.kind != Stall::Kind::kTracker) return;
  json.update({{"address", stall.tracker},
               {"key", stall.key},
               {"was_served", stall.was_served},
               {"error", stall.tracker_error},
               {"pools", Json::array()}});
  for (const auto& [key, pool] : stall.pools) {
    json["pools"].push_back(
        {{"key", key}, {"servers", pool.servers}, {"free", pool.free}, {"waiting", pool.waiting}});
  }
}

void from_json(const Json& json, Stall& stall) {
  const auto* kind = std::find(kStallKinds.begin(), kStallKinds.end(), text_member(json, "kind"));
  if (kind != kStallKinds.end()) stall.kind = static_cast<Stall::Kind>(kind - kStallKinds.begin());
  stall.since = number_member(json, "since", 0);
  stall.seconds = number_member(json, "seconds", 0);
  if (member(json, "ended").is_number()) stall.ended = number_member(json, "ended", 0);
  for (const Json& each : member(json, "waiting"))
    stall.waiters.push_back({whole_member(each, "candidate"), text_member(each, "step")});
  stall.process = whole_member(json, "process");
  stall.stack_file = text_member(json, "stack");
  stall.tracker = text_member(json, "address");
  stall.key = text_member(json, "key");
  stall.was_served = member(json, "was_served") == true;
  stall.tracker_error = text_member(json, "error");
  for (const Json& each : member(json, "pools")) {
    stall.pools[text_member(each, "key")] = {
        whole_member(each, "servers"), whole_member(each, "free"), whole_member(each, "waiting")};
  }
}

}  // namespace tvtriage
