#include "report/recurrence_report.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <map>

namespace tvtriage {
namespace {

std::string_view pattern_name(const Recurrence& recurrence) {
  constexpr std::array<std::string_view, 6> kPatterns = {"always",          "flaky",  "device",
                                                         "flaky-or-device", "victim", "never"};
  return kPatterns.at(static_cast<std::size_t>(recurrence.pattern));
}

std::string pattern_text(const Recurrence& recurrence) {
  using enum Recurrence::Pattern;
  const std::string devices = fmt::format("{}", fmt::join(recurrence.devices, " and "));
  switch (recurrence.pattern) {
    case kAlways:
      return "always fails";
    case kFlaky:
      return "flaky";
    case kDevice:
      return "fails only on " + devices;
    case kFlakyOrDevice:
      return fmt::format("flaky, or tied to {} (more repeats would tell)", devices);
    case kVictim:
      return fmt::format("passes alone, so likely a victim of candidate {}", recurrence.culprit);
    case kNever:
      break;
  }
  return "never fails on " + devices;
}

}  // namespace

Json recurrence_json(const Recurrence& recurrence) {
  Json json = {{"candidate", recurrence.candidate},
               {"pattern", pattern_name(recurrence)},
               {"failures", recurrence.failures},
               {"attempts", recurrence.attempts},
               {"devices", recurrence.devices}};
  if (recurrence.culprit != 0) json["culprit"] = recurrence.culprit;
  return json;
}

std::string recurrence_text(const Recurrence& recurrence) {
  return fmt::format("{}: failed {} of {} times", pattern_text(recurrence), recurrence.failures,
                     recurrence.attempts);
}

std::string recurrence_rows(const std::vector<Recurrence>& recurrences) {
  constexpr std::size_t kMostRows = 6;
  std::map<std::string, std::vector<std::int64_t>> by_pattern;
  for (const Recurrence& each : recurrences)
    by_pattern[pattern_text(each)].push_back(each.candidate);
  std::string text;
  std::size_t rows = 0;
  for (const auto& [pattern, candidates] : by_pattern) {
    if (++rows > kMostRows) return text + row("", "and others, which --format json lists");
    text +=
        row(rows == 1 ? "Replayed" : "", fmt::format("{}: {}", number_ranges(candidates), pattern));
  }
  return text;
}

}  // namespace tvtriage
