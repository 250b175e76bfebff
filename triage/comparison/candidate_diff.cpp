#include "triage/comparison/candidate_diff.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "base/error.h"
#include "triage/comparison/features.h"

namespace tvtriage {
namespace {

std::vector<Contrast> side_by_side(const Features& first, const Features& second) {
  std::vector<Contrast> contrasts;
  std::map<std::string_view, std::size_t> indices;
  for (const Feature& feature : first) {
    indices[feature.name] = contrasts.size();
    contrasts.push_back({feature.name, feature.number});
  }
  for (const Feature& feature : second) {
    if (indices.emplace(feature.name, contrasts.size()).second) contrasts.push_back({feature.name});
    contrasts[indices[feature.name]].second = feature.number;
  }
  return contrasts;
}

Features decisions_of(const Candidate& candidate) {
  Features features = decision_features(candidate.decisions);
  std::erase_if(features, [](const Feature& feature) { return !feature.text.empty(); });
  return features;
}

Features resources_of(const Bundle& bundle, const Candidate& candidate) {
  Features features;
  add_resources(kernels_of(bundle, candidate), features);
  return features;
}

// How many decisions differ, then by what factors.
std::pair<int, double> distance(const Features& first, const Features& second) {
  const auto scale = [](const std::optional<double>& value) {
    return std::log1p(std::abs(value.value_or(0)));
  };
  std::pair<int, double> total;
  for (const Contrast& contrast : side_by_side(first, second)) {
    if (contrast.first == contrast.second) continue;
    ++total.first;
    total.second += std::abs(scale(contrast.first) - scale(contrast.second));
  }
  return total;
}

// The host's LLVM IR renumbers every line, so the scheduled IR reads better.
std::string file_to_compare(const Candidate& first, const Candidate& second) {
  std::vector<std::string> names = names_under(first.files, "source/device.");
  std::erase(names, "source/device.ll");
  names.emplace_back(file_name::kIrScript);
  for (const std::string& name : names) {
    if (first.files.contains(name) && second.files.contains(name)) return name;
  }
  return "";
}

}  // namespace

Candidate nearest_pass(const Bundle& bundle, const Candidate& candidate) {
  const Features decisions = decisions_of(candidate);
  std::optional<Candidate> nearest;
  std::tuple<bool, std::pair<int, double>, std::int64_t> least;
  bundle.for_each_candidate([&](const Candidate& other) {
    if (other.task != candidate.task || other.outcome != Outcome::kPassed ||
        other.number == candidate.number)
      return;
    // An export may have left a candidate's files out.
    const std::tuple rank(other.files.empty(), distance(decisions, decisions_of(other)),
                          std::abs(other.number - candidate.number));
    if (nearest && rank >= least) return;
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
  const std::string file = file_to_compare(first, second);
  const auto side = [&](const Candidate& candidate) {
    return Comparison::Side{candidate, diagnoser.diagnose(candidate),
                            bundle.read(candidate.files, file)};
  };
  return {side(first), side(second), side_by_side(decisions_of(first), decisions_of(second)),
          side_by_side(resources_of(bundle, first), resources_of(bundle, second)), file};
}

}  // namespace tvtriage
