#include "triage/logs/records.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/json.h"

namespace tvtriage {
namespace {

constexpr double kFailedCost = 1e9;

// Keeps the few members that say how a measurement ended, and builds nothing of the rest.
Json outline_of(std::string_view line) {
  constexpr int kMaxDepth = 64;
  struct TooDeep {};
  const bool is_object = line.starts_with('{');
  int arrays_at_depth_two = 0;
  const auto keep = [&](int depth, Json::parse_event_t event, const Json& parsed) {
    if (depth > kMaxDepth) throw TooDeep();
    if (is_object) {
      return depth != 1 || event != Json::parse_event_t::key || parsed == "r" ||
             parsed == "result" || parsed == "v";
    }
    // The first array there is MetaSchedule's trace.
    return depth != 2 || event != Json::parse_event_t::array_start || ++arrays_at_depth_two > 1;
  };
  try {
    return Json::parse(line, keep, false);
  } catch (const TooDeep&) {
    return {};
  }
}

// {"r" or "result": [costs, error number, ...], "v": a string only in auto_scheduler's}
std::optional<Record> numbered_record(const Json& json) {
  const Json& result = json.contains("r") ? member(json, "r") : member(json, "result");
  if (!result.is_array() || result.size() < 4 || !result[0].is_array() ||
      !result[1].is_number_unsigned()) {
    return std::nullopt;
  }
  const auto number = static_cast<int>(std::min<std::uint64_t>(result[1].get<std::uint64_t>(), 99));
  return Record{
      member(json, "v").is_string() ? Record::Format::kAutoScheduler : Record::Format::kAutoTvm,
      number != 0, number};
}

// [workload, [trace, seconds, target, arguments]], or a workload: [hash, IR]
std::optional<Record> database_record(const Json& json) {
  if (json.size() != 2) return std::nullopt;
  if (json[0].is_string() && json[1].is_string()) return Record{Record::Format::kWorkload};
  if (!json[0].is_number_integer() || !json[1].is_array() || json[1].size() != 3 ||
      !json[1][0].is_array()) {
    return std::nullopt;
  }
  const Json& seconds = json[1][0];
  const auto is_real = [](const Json& each) {
    return each.is_number() && each.get<double>() < kFailedCost;
  };
  return Record{Record::Format::kMetaSchedule,
                std::none_of(seconds.begin(), seconds.end(), is_real)};
}

}  // namespace

std::optional<Record> parse_record(std::string_view line) {
  // Spares the parser the lines of a log that merely start with a bracket.
  if (line.starts_with('[') && !line.ends_with("]]") && !line.ends_with("\"]")) return std::nullopt;
  const Json json = outline_of(line);
  if (json.is_object()) return numbered_record(json);
  return json.is_array() ? database_record(json) : std::nullopt;
}

std::string error_text(const Record& record) {
  constexpr std::array<std::array<std::string_view, 2>, 8> kNames = {{
      {"INSTANTIATION_ERROR", "Instantiation"},
      {"COMPILE_HOST", "CompileHost"},
      {"COMPILE_DEVICE", "CompileDevice"},
      {"RUNTIME_DEVICE", "RuntimeDevice"},
      {"WRONG_ANSWER", "WrongAnswer"},
      {"BUILD_TIMEOUT", "BuildTimeout"},
      {"RUN_TIMEOUT", "RunTimeout"},
      {"UNKNOWN_ERROR", "Unknown"},
  }};
  const auto& names = kNames[std::clamp<std::size_t>(record.error_number, 1, kNames.size()) - 1];
  return record.format == Record::Format::kAutoTvm
             ? fmt::format("error_no=MeasureErrorNo.{}", names[0])
             : fmt::format("error_type:{}Error", names[1]);
}

}  // namespace tvtriage
