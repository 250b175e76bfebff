#include "tuners/tvm/logs/records.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "triage/comparison/features.h"
#include "triage/comparison/json_features.h"

namespace tvtriage {
namespace {

using namespace fast_json;  // NOLINT(google-build-using-namespace): the whole file is about it

constexpr double kFailedCost = 1e9;
constexpr std::size_t kMaxDepth = 64;

// [target, name, arguments, ...], and knobs: [name, kind, value]
void read_autotvm_config(Value json, Record& record) {
  const bool is_old = exists(json["i"]);
  const Value input = json[is_old ? "i" : "input"];
  const std::string arguments = json_of(input.at(2));
  record.task_name = fmt::format("{} {}", text_of(input.at(1)), arguments);
  (record.task_key = text_of(input.at(0))) += record.task_name;
  for_each_in(is_old ? input.at(5)["e"] : json["config"]["entity"], [&](Value knob) {
    (text_of(knob.at(1)) == "sp" ? add_split : add_value)(text_of(knob.at(0)), knob.at(2),
                                                          record.config);
  });
}

// [[workload, target, ...], [stages, steps]]. Only splits and pragmas hold a choice of numbers.
void read_auto_scheduler_config(Value input, Record& record) {
  record.task_name = text_of(input.at(0).at(0));
  (record.task_key = text_of(input.at(0).at(1))) += record.task_name;
  int splits = 0;
  int pragmas = 0;
  for_each_in(input.at(1).at(1), [&](Value step) {
    const std::string_view kind = text_of(step.at(0));
    if (kind == "SP") add_split("split_" + std::to_string(++splits), step.at(4), record.config);
    std::string_view pragma = kind == "PR" ? text_of(step.at(3)) : "";
    if (std::int64_t steps = 0; pragma.starts_with("auto_unroll_max_step$")) {
      std::from_chars(pragma.begin() + pragma.find('$') + 1, pragma.end(), steps);
      record.config.push_back({"unroll_" + std::to_string(++pragmas), static_cast<double>(steps)});
    }
  });
}

// {"r" or "result": [costs, error number, ...], "v": a string only in auto_scheduler's}
bool read_numbered_record(Value json, Record& record) {
  const Value result = json[exists(json["r"]) ? "r" : "result"];
  if (!exists(result.at(3)) || !result.at(0).is_array() || !result.at(1).is_uint64()) return false;
  record.error_number =
      static_cast<int>(std::min<std::uint64_t>(as(result.at(1), std::uint64_t{0}), 99));
  record.failed = record.error_number != 0;
  record.seconds = mean_of(result.at(0));
  if (json["v"].is_string()) {
    record.format = Record::Format::kAutoScheduler;
    read_auto_scheduler_config(json["i"], record);
  } else {
    record.format = Record::Format::kAutoTvm;
    read_autotvm_config(json, record);
  }
  return true;
}

// [instructions, decisions]. Each decision is [its instruction's index, value].
void read_trace(Value trace, Features& config) {
  std::vector<Value> instructions;
  for_each_in(trace.at(0), [&](Value instruction) { instructions.push_back(instruction); });
  DecisionNames names;
  for_each_in(trace.at(1), [&](Value decision) {
    const auto index = as(decision.at(0), std::uint64_t{0});
    if (index >= instructions.size()) return;
    const std::string_view kind = text_of(instructions[index].at(0));
    Value value = decision.at(1);
    if (kind == "SampleCategorical")
      value = instructions[index].at(2).at(0).at(as(value, std::uint64_t{0}));
    (value.is_array() ? add_split : add_value)(names.next(kind), value, config);
  });
}

// [workload, [trace, seconds, target, arguments]], or a workload: [hash, IR]
bool read_database_record(Value json, Record& record) {
  record.failed = false;
  record.error_number = 0;
  record.format = Record::Format::kWorkload;
  if (exists(json.at(2))) return false;
  if (json.at(0).is_string() && json.at(1).is_string()) return true;
  const Value trial = json.at(1);
  if (!json.at(0).is_int64() || !trial.at(0).is_array() || !trial.at(1).is_array() ||
      !exists(trial.at(3)) || exists(trial.at(4)))
    return false;
  record.format = Record::Format::kMetaSchedule;
  record.failed = true;
  for_each_in(trial.at(1), [&](Value seconds) {
    record.failed = record.failed && as(seconds, kFailedCost) >= kFailedCost;
  });
  record.seconds = mean_of(trial.at(1));
  record.task_key = record.task_name = fmt::format("workload {}", as(json.at(0), std::int64_t{0}));
  read_trace(trial.at(0), record.config);
  return true;
}

}  // namespace

bool parse_record(std::string_view line, Record& record) {
  // Spares the parser the lines of a log that merely start with a bracket.
  if (line.starts_with('[') && !line.ends_with("]]") && !line.ends_with("\"]")) return false;
  static thread_local simdjson::dom::parser parser;
  if (parser.max_depth() != kMaxDepth &&
      parser.allocate(line.size(), kMaxDepth) != simdjson::SUCCESS)
    return false;
  const Value json = parser.parse(line.data(), line.size());
  record.config.clear();
  return json.is_object() ? read_numbered_record(json, record) : read_database_record(json, record);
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
