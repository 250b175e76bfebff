#include "report/log_report.h"

#include <fmt/format.h>

#include <cmath>

#include "base/text.h"

namespace tvtriage {
namespace {

constexpr double kZoneStep = 900;

// The time zone that explains a clock's offset. Nothing if it is minutes away from any zone: that
// clock is wrong, or counts from boot.
std::optional<int> zone_minutes(double clock) {
  constexpr double kLargestError = 120;
  if (std::abs(std::remainder(clock, kZoneStep)) > kLargestError) return std::nullopt;
  return static_cast<int>(std::round(clock / kZoneStep) * kZoneStep / 60);
}

std::string zone_text(int minutes) {
  return fmt::format("{}{:02}:{:02}", minutes < 0 ? '-' : '+', std::abs(minutes) / 60,
                     std::abs(minutes) % 60);
}

std::string clock_text(double clock) {
  const std::optional<int> zone = zone_minutes(clock);
  const double error = clock - 60 * zone.value_or(0);
  const std::string off = std::abs(error) < 0.5 ? ""
                                                : fmt::format(", {:.1f} s {}", std::abs(error),
                                                              error > 0 ? "fast" : "slow");
  return fmt::format(" Its clock reads UTC{}{}.", zone_text(zone.value_or(0)), off);
}

}  // namespace

std::vector<std::string> log_notes(const std::vector<LogSummary>& logs) {
  std::vector<std::string> notes;
  for (const LogSummary& log : logs) {
    std::string& note =
        notes.emplace_back(fmt::format("Log {}: {}", log.source, counted(log.lines, "line")));
    if (log.sessions == 0) {
      note += fmt::format(", with no connection or load; {} matched by time of arrival.",
                          log.lines_given);
      continue;
    }
    note += fmt::format(" in {}, {} matched to a candidate", counted(log.sessions, "session"),
                        log.matched);
    note += log.shared == 0 ? "." : fmt::format(" and {} to one of several.", log.shared);
    if (log.clock) note += clock_text(*log.clock);
  }
  return notes;
}

Json logs_json(const std::vector<LogSummary>& logs) {
  Json list = Json::array();
  for (const LogSummary& log : logs) {
    const std::optional<int> zone = log.clock ? zone_minutes(*log.clock) : std::nullopt;
    list.push_back(
        {{"source", log.source},
         {"lines", log.lines},
         {"lines_matched", log.lines_given},
         {"sessions", log.sessions},
         {"sessions_matched", log.matched},
         {"sessions_shared", log.shared},
         {"clock_seconds", log.clock ? Json(std::round(*log.clock * 1e3) / 1e3) : Json()},
         {"time_zone", zone ? Json(zone_text(*zone)) : Json()}});
  }
  return list;
}

}  // namespace tvtriage
