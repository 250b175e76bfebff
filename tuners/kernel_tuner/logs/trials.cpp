#include "tuners/kernel_tuner/logs/trials.h"

#include <fmt/format.h>

#include "base/text.h"
#include "triage/comparison/attribute.h"

namespace tvtriage::kernel_tuner {
namespace {

// Limits are on a block's threads or a tile's area, not on one of its sides. So parameters such as
// tile_x and tile_y also give their product, and several such products give theirs.
Features with_products(Features features) {
  std::map<std::string, Features> sides_of;
  for (const Feature& each : features) {
    if (each.text.empty() && ends_with_any(each.name, {"_x", "_y", "_z"}))
      sides_of[each.name.substr(0, each.name.size() - 1)].push_back(each);
  }
  const auto product_of = [](const Features& factors) {
    Feature product{"", 1};
    for (const Feature& each : factors) {
      product.name += (product.name.empty() ? "" : " * ") + each.name;
      product.number *= each.number;
    }
    return product;
  };
  Features products;
  for (const auto& [stem, sides] : sides_of) {
    products.push_back(product_of(sides));
    if (sides.size() > 1) features.push_back(products.back());
  }
  if (products.size() > 1) features.push_back(product_of(products));
  return features;
}

}  // namespace

Feature feature_of(std::string name, const Json& value) {
  if (value.is_number()) return {std::move(name), value.get<double>()};
  return {std::move(name), 0, plain_text(value)};
}

std::string failure_marked_by(std::string_view word) {
  const bool is_marker = word == "CompilationFailedConfig" || word == "RuntimeFailedConfig" ||
                         word == "InvalidConfig" || word == "ErrorConfig";
  return is_marker ? fmt::format("Kernel Tuner marked it {}", word) : "";
}

void Trials::begin_task(std::string name) {
  task_name_ = name.empty() ? kUnnamed : std::move(name);
  task_ = 0;
}

void Trials::add(const Trial& trial) {
  if (task_ == 0) task_ = results_.new_task(task_name_);
  int outcome = Row::kPassed;
  if (trial.failure.empty()) {
    results_.add_passed(1, task_, {1, trial.seconds});
  } else if (const auto kind = results_.add_failed_silently(1, trial.failure, trial.line, task_)) {
    outcome = index_of(*kind, kinds_);
  }
  if (!trial.parameters.empty())
    samples_.add(trial.line, outcome, {std::to_string(task_), task_name_, ""},
                 with_products(trial.parameters));
}

void Trials::finish() {
  for (const auto& [outcome, attributions] : attribute(samples_))
    results_.attach(kinds_[outcome], attributions);
  if (samples_.is_full()) results_.add_note(std::string(Samples::kFullNote));
}

}  // namespace tvtriage::kernel_tuner
