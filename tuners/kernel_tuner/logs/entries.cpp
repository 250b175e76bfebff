#include "tuners/kernel_tuner/logs/entries.h"

#include <fmt/format.h>

#include <algorithm>

namespace tvtriage::kernel_tuner {
namespace {

constexpr double kMillisecond = 1e-3;
constexpr double kStandInTime = 1e20;  // No kernel takes this long; it ranks a failure last.

// An entry begins with its parameters.
Features leading_parameters(const Json& entry, std::string_view key) {
  Features parameters;
  std::ptrdiff_t values = std::count(key.begin(), key.end(), ',') + 1;
  for (const auto& each : entry.items()) {
    if (values <= 0) break;
    const std::string text = plain_text(each.value());
    values -= std::count(text.begin(), text.end(), ',') + 1;
    parameters.push_back(feature_of(each.key(), each.value()));
  }
  return parameters;
}

double seconds_in(std::string_view unit) {
  if (unit == "s" || unit == "seconds") return 1;
  if (unit == "us" || unit == "microseconds") return 1e-6;
  return unit == "ns" || unit == "nanoseconds" ? 1e-9 : kMillisecond;
}

}  // namespace

std::optional<Trial> cache_trial(const Json& entry, std::string_view key,
                                 const std::vector<std::string>& names) {
  if (!entry.is_object()) return std::nullopt;
  Trial trial;
  if (names.empty()) trial.parameters = leading_parameters(entry, key);
  for (const std::string& name : names)
    trial.parameters.push_back(feature_of(name, member(entry, name)));
  // Older releases put the marker in place of the objective, which may have any name.
  for (const Json& value : entry) {
    if (trial.failure.empty() && value.is_string())
      trial.failure = failure_marked_by(plain_text(value));
  }
  if (!trial.failure.empty()) return trial;
  if (!member(entry, "time").is_number() && !entry.contains("__error__")) return std::nullopt;
  const double time = number_member(entry, "time", kStandInTime);
  if (time >= kStandInTime) trial.failure = "Kernel Tuner gave it no time";
  trial.seconds = time * kMillisecond;
  return trial;
}

std::optional<Trial> t4_trial(const Json& entry) {
  const std::string invalidity = text_member(entry, "invalidity");
  const Json& configuration = member(entry, "configuration");
  if (invalidity.empty() || !configuration.is_object()) return std::nullopt;
  Trial trial;
  for (const auto& each : configuration.items())
    trial.parameters.push_back(feature_of(each.key(), each.value()));
  for (const Json& each : member(entry, "measurements")) {
    if (trial.failure.empty()) trial.failure = failure_marked_by(text_member(each, "value"));
    if (text_member(each, "name") == "time")
      trial.seconds = number_member(each, "value", 0) * seconds_in(text_member(each, "unit"));
  }
  const bool is_wrong = invalidity == "correct" && number_member(entry, "correctness", 1) == 0;
  if (trial.failure.empty() && (invalidity != "correct" || is_wrong))
    trial.failure =
        fmt::format("its T4 invalidity is {:.20}", is_wrong ? "correctness" : invalidity);
  return trial;
}

}  // namespace tvtriage::kernel_tuner
