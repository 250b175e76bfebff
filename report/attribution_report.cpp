#include "report/attribution_report.h"

#include <fmt/format.h>

#include <array>

#include "base/text.h"
#include "report/layout.h"
#include "triage/comparison/features.h"

namespace tvtriage {
namespace {

using Basis = Attribution::Basis;

const char* symbol_of(Condition::Test test) {
  constexpr std::array<const char*, 4> kSymbols = {">", "<", "==", "!="};
  return kSymbols.at(static_cast<std::size_t>(test));
}

std::string condition_text(const Condition& condition, bool singular) {
  const std::string value = condition.text.empty() ? number_text(condition.number) : condition.text;
  if (condition.feature == feature_name::kSharedBytes &&
      condition.test == Condition::Test::kAbove) {
    return fmt::format("{} more than {} bytes of shared memory", singular ? "uses" : "use", value);
  }
  return fmt::format("{} {} {} {}", singular ? "has" : "have", condition.shown_name(),
                     symbol_of(condition.test), value);
}

std::string what_they_share(const Attribution& attribution) {
  if (attribution.basis == Basis::kDevice) return "ran on " + attribution.device;
  if (attribution.basis == Basis::kMoment) {
    return attribution.last == 0
               ? fmt::format("came from {} {} on", attribution.unit, attribution.first)
               : fmt::format("came from {} {} to {}", attribution.unit, attribution.first,
                             attribution.last);
  }
  std::string text;
  for (const Condition& condition : attribution.conditions) {
    if (!text.empty()) text += attribution.either ? " or " : " and ";
    std::string words = condition_text(condition, attribution.counts.failures == 1);
    if (text.starts_with("have ") && words.starts_with("have ")) words.erase(0, 5);
    text += words;
  }
  return text;
}

std::string failures_text(const Separation& counts) {
  if (counts.failures == 1) return "the one failure";
  return counts.failures_matching == counts.failures
             ? fmt::format("all {} failures", with_commas(counts.failures))
             : fmt::format("{} of {} failures", with_commas(counts.failures_matching),
                           with_commas(counts.failures));
}

std::string passes_text(const Separation& counts, bool is_past) {
  if (counts.passes == 0) return "nothing passed";
  std::string_view verb = counts.passes_matching > 1 ? "do" : "does";
  if (is_past) verb = "did";
  if (counts.passes == 1 && counts.passes_matching == 0)
    return fmt::format("the one pass {} not", verb);
  return fmt::format("{} of the {} passes {}",
                     counts.passes_matching == 0 ? "none" : with_commas(counts.passes_matching),
                     with_commas(counts.passes), verb);
}

}  // namespace

std::string attribution_text(const Attribution& attribution) {
  const bool of_config = attribution.basis == Basis::kConfig;
  return fmt::format("{}{} {}; {}", of_config ? fmt::format("in {}, ", attribution.task) : "",
                     failures_text(attribution.counts), what_they_share(attribution),
                     passes_text(attribution.counts, !of_config));
}

Json attribution_json(const Attribution& attribution) {
  Json json;
  if (attribution.basis == Basis::kDevice) {
    json = {{"basis", "device"}, {"device", attribution.device}};
  } else if (attribution.basis == Basis::kMoment) {
    json = {{"basis", "moment"},
            {"first", attribution.first},
            {"last", attribution.last == 0 ? Json() : Json(attribution.last)}};
  } else {
    json = {{"basis", "config"},
            {"task", attribution.task},
            {"join", attribution.either ? "or" : "and"}};
    for (const Condition& condition : attribution.conditions) {
      json["conditions"].push_back({{"feature", condition.feature},
                                    {"label", condition.shown_name()},
                                    {"test", symbol_of(condition.test)},
                                    {"value", condition.text.empty() ? number_json(condition.number)
                                                                     : Json(condition.text)}});
    }
  }
  const Separation& counts = attribution.counts;
  json["failures"] = {{"matching", counts.failures_matching}, {"total", counts.failures}};
  json["passes"] = {{"matching", counts.passes_matching}, {"total", counts.passes}};
  json["text"] = attribution_text(attribution);
  return json;
}

}  // namespace tvtriage
