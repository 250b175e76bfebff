#include "triage/comparison/candidate_diff.h"

#include <cmath>
#include <tuple>

#include "base/error.h"
#include "triage/comparison/decision_labels.h"
#include "triage/comparison/features.h"
#include "triage/inspection/kernel_resources.h"

namespace tvtriage {
namespace {

// A non-numeric feature holds its value as JSON text.
Json value_of(const Feature& feature) {
  return feature.text.empty() ? Json(feature.number) : parse_json(feature.text);
}

std::vector<Contrast> side_by_side(const Features& first, const Features& second) {
  std::vector<Contrast> contrasts;
  std::map<std::string_view, std::size_t> indices;
  for (const Feature& feature : first) {
    indices[feature.name] = contrasts.size();
    contrasts.push_back({feature.name, value_of(feature)});
  }
  for (const Feature& feature : second) {
    if (indices.emplace(feature.name, contrasts.size()).second) contrasts.push_back({feature.name});
    contrasts[indices[feature.name]].second = value_of(feature);
  }
  return contrasts;
}

Features resources_of(const Bundle& bundle, const Candidate& candidate) {
  Features features;
  add_resources(kernels_of(bundle, bundle.task(candidate.task), candidate), features);
  return features;
}

// The number of decisions that differ, then the sum of their log ratios as a tie-break.
std::pair<int, double> distance(const Features& first, const Features& second) {
  const auto scale = [](const Json& value) {
    return std::log1p(std::abs(value.is_number() ? value.get<double>() : 0));
  };
  std::pair<int, double> total;
  for (const Contrast& contrast : side_by_side(first, second)) {
    if (contrast.first == contrast.second) continue;
    ++total.first;
    total.second += std::abs(scale(contrast.first) - scale(contrast.second));
  }
  return total;
}

// Skips LLVM IR: its renumbered values make every line differ, so the tuner's IR gives a better
// diff.
std::string file_to_compare(const FileRoles& roles, const Candidate& first,
                            const Candidate& second) {
  std::vector<std::string> names = roles.names_with(FileRole::kDeviceSource, first.files);
  std::erase_if(names, [](const std::string& name) { return name.ends_with(".ll"); });
  for (std::string& name : roles.names_with(FileRole::kIr, first.files))
    names.push_back(std::move(name));
  for (const std::string& name : names) {
    if (first.files.contains(name) && second.files.contains(name)) return name;
  }
  return "";
}

}  // namespace

Candidate nearest_pass(const Bundle& bundle, const Candidate& candidate, Diagnoser& diagnoser) {
  const Features decisions = decision_features(candidate.decisions);
  std::optional<Candidate> nearest;
  std::tuple<bool, std::pair<int, double>, std::int64_t> least;
  bundle.for_each_candidate([&](const Candidate& other) {
    if (other.task != candidate.task || other.outcome != Outcome::kPassed ||
        other.number == candidate.number)
      return;
    // Prefer a candidate whose files an export has not dropped.
    const std::tuple rank(other.files.empty(),
                          distance(decisions, decision_features(other.decisions)),
                          std::abs(other.number - candidate.number));
    if ((nearest && rank >= least) || diagnoser.diagnose(other)) return;
    nearest = other;
    least = rank;
  });
  if (!nearest) {
    throw Error(
        "{}: no other candidate of the task of {} passed; give a second number to compare with",
        bundle.label(), candidate.number);
  }
  return *nearest;
}

Comparison compare(const Bundle& bundle, const Candidate& first, const Candidate& second,
                   Diagnoser& diagnoser) {
  const std::string file = file_to_compare(roles_of(diagnoser.task(first.task)), first, second);
  const auto side = [&](const Candidate& candidate) {
    return Comparison::Side{candidate, diagnoser.diagnose(candidate),
                            bundle.read(candidate.files, file)};
  };
  Comparison comparison{
      side(first), side(second),
      side_by_side(decision_features(first.decisions), decision_features(second.decisions)),
      side_by_side(resources_of(bundle, first), resources_of(bundle, second)), file};
  const DecisionLabels of_first = decision_labels(bundle, first);
  const DecisionLabels of_second = decision_labels(bundle, second);
  for (Contrast& each : comparison.resources) each.label = each.name;
  for (Contrast& each : comparison.decisions) {
    const std::string one = label_of(each.name, of_first);
    const std::string other = label_of(each.name, of_second);
    each.label = one == each.name ? other : one;
    if (each.label != other && other != each.name) each.label += " / " + other;
  }
  return comparison;
}

}  // namespace tvtriage
