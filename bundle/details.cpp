#include "bundle/details.h"
#include <algorithm>

namespace tvtriage {
namespace {

std::array<Amount, 3> extents_of(const Json& values) {
  if (!values.is_array() || values.size() != 3) return {};
  return {amount_of(values[0]), amount_of(values[1]), amount_of(values[2])};
}

LaunchParameter parameter_of(const Json& json) {
  LaunchParameter parameter{amount_of(member(json, "argument")), amount_of(member(json, "buffer"))};
  if (member(json, "value").is_number()) parameter.scalar = json["value"];
  parameter.type.dtype = text_member(json, "dtype");
  for (const Json& extent : member(json, "shape"))
    parameter.type.shape.push_back(amount_of(extent).value_or(-1));
  return parameter;
}

}  // namespace

Amount amount_of(const Json& value) {
  if (!value.is_number_integer()) return std::nullopt;
  const auto number = value.get<std::int64_t>();
  return number >= 0 && number <= kMaxAmount ? Amount(number) : std::nullopt;
}

void Detail::update(const Detail& other) {
  if (json_.is_object() && other.json_.is_object()) json_.update(other.json_);
}

Amount Detail::limit(std::string_view key) const {
  const double value = number_member(json_, key, 0);
  return value >= 1 && value <= 1e15 ? Amount(static_cast<std::int64_t>(value)) : std::nullopt;
}

void Detail::set(const char* key, Json value) {
  if (json_.is_object()) json_[key] = std::move(value);
}

double Settings::build_limit() const {
  return number_member(member(json(), "builder"), "timeout_sec", 0);
}

double Settings::run_limit() const {
  const Json& runner = member(json(), "runner");
  return std::max(number_member(runner, "timeout_sec", 0),
                  number_member(member(runner, "rpc_config"), "session_timeout_sec", 0));
}

bool Settings::runs_locally() const {
  return text_member(member(json(), "runner"), "kind") == "LocalRunner";
}

const Json& Settings::tracker() const {
  static const Json none;
  const Json& config = member(member(json(), "runner"), "rpc_config");
  return runs_locally() || !config.contains("tracker_host") ? none : config;
}

std::vector<Decision> Decisions::items() const {
  std::vector<Decision> decisions;
  // Where a decision is an index into a list of options, `value` is the option.
  for (const Json& each : json()) {
    decisions.push_back(
        {text_member(each, "name"), member(each, each.contains("value") ? "value" : "decision")});
  }
  return decisions;
}

std::vector<KernelLaunch> Launches::items() const {
  std::vector<KernelLaunch> launches;
  for (const Json& each : json()) {
    KernelLaunch& launch = launches.emplace_back(
        KernelLaunch{text_member(each, "kernel"), extents_of(member(each, "grid")),
                     extents_of(member(each, "block")), each.contains("dynamic_shared_bytes"),
                     amount_of(member(each, "dynamic_shared_bytes"))});
    if (each.contains("cluster")) launch.cluster = extents_of(each["cluster"]);
    launch.static_shared_bytes = amount_of(member(each, "static_shared_bytes"));
    launch.is_cooperative = member(each, "cooperative") == true;
    if (!member(each, "parameters").is_array()) continue;
    launch.parameters.emplace();
    for (const Json& parameter : each["parameters"])
      launch.parameters->push_back(parameter_of(parameter));
  }
  return launches;
}

}  // namespace tvtriage
