#include "triage/comparison/candidate_diff.h"

#include <cmath>
#include <tuple>

#include "base/error.h"
#include "triage/comparison/decision_labels.h"
#include "triage/comparison/features.h"
#include "triage/inspection/kernel_resources.h"

namespace tvtriage {
namespace {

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
  std::pair<int, double> total;
  const auto count = [&](double one, double other) {
    ++total.first;
    total.second += std::abs(std::log1p(std::abs(one)) - std::log1p(std::abs(other)));
  };
  std::size_t shared = 0;
  for (std::size_t index = 0; index < first.size(); ++index) {
    const Feature& own = first[index];
    const auto has_name = [&](const Feature& each) { return each.name == own.name; };
    const auto other = index < second.size() && has_name(second[index])
                           ? second.begin() + static_cast<std::ptrdiff_t>(index)
                           : std::find_if(second.begin(), second.end(), has_name);
    shared += other == second.end() ? 0 : 1;
    if (other == second.end()) {
      count(own.number, 0);
    } else if (own.number != other->number || own.text != other->text) {
      count(own.number, other->number);
    }
  }
  for (std::size_t index = 0; shared < second.size() && index < second.size(); ++index) {
    const auto has_name = [&](const Feature& each) { return each.name == second[index].name; };
    if (std::none_of(first.begin(), first.end(), has_name)) count(0, second[index].number);
  }
  return total;
}

// Skips LLVM IR and assembly: their renumbered values make every line differ, so the tuner's IR
// gives a better diff.
std::string file_to_compare(const FileRoles& roles, const Candidate& first,
                            const Candidate& second) {
  std::vector<std::string> names = roles.names_with(FileRole::kDeviceSource, first.files);
  std::erase_if(names, [](const std::string& name) {
    return name.ends_with(".ll") || name.ends_with(".ptx") || name.ends_with(".amdgcn");
  });
  for (std::string& name : roles.names_with(FileRole::kIr, first.files))
    names.push_back(std::move(name));
  for (const std::string& name : names) {
    if (first.files.contains(name) && second.files.contains(name)) return name;
  }
  return "";
}

}  // namespace

// A non-numeric feature holds its value as JSON text.
Json value_of(const Feature& feature) {
  return feature.text.empty() ? Json(feature.number) : parse_json(feature.text);
}

std::set<std::int64_t> nearest_passes(const Bundle& bundle, std::span<const Candidate> candidates,
                                      Diagnoser& diagnoser) {
  // A candidate whose files an export has dropped comes last.
  using Rank = std::tuple<bool, std::pair<int, double>, std::int64_t>;
  struct Search {
    const Candidate& candidate;
    Features decisions;
    std::int64_t nearest = 0;
    Rank rank;
  };
  std::vector<Search> searches;
  std::set<std::int64_t> tasks;
  for (const Candidate& candidate : candidates) {
    searches.push_back({candidate, decision_features(candidate.decisions)});
    tasks.insert(candidate.task);
  }
  std::optional<std::set<std::int64_t>> with_files;  // read once one is found to have none
  for_each_pass(bundle, tasks,
                [&](std::int64_t number, std::int64_t task, const Features& decisions) {
                  for (Search& search : searches) {
                    if (task != search.candidate.task || number == search.candidate.number)
                      continue;
                    Rank rank(with_files && !with_files->contains(number),
                              distance(search.decisions, decisions),
                              std::abs(number - search.candidate.number));
                    if (search.nearest != 0 && rank >= search.rank) continue;
                    const Candidate other = bundle.candidate(number);
                    std::get<bool>(rank) = other.files.empty();
                    if (other.files.empty() && !with_files) with_files = bundle.candidates_with("");
                    if ((search.nearest != 0 && rank >= search.rank) || diagnoser.diagnose(other))
                      continue;
                    search.nearest = number;
                    search.rank = rank;
                  }
                });
  std::set<std::int64_t> numbers;
  for (const Search& search : searches) numbers.insert(search.nearest);
  numbers.erase(0);
  return numbers;
}

Candidate nearest_pass(const Bundle& bundle, const Candidate& candidate, Diagnoser& diagnoser) {
  const std::set<std::int64_t> nearest = nearest_passes(bundle, {&candidate, 1}, diagnoser);
  if (nearest.empty()) {
    throw Error(
        "{}: no other candidate of the task of {} passed; give a second number to compare with",
        bundle.label(), candidate.number);
  }
  return bundle.candidate(*nearest.begin());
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
