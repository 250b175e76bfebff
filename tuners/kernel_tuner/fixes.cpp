// Works out a restriction from the limit that a config exceeds. To try it, the config is moved to
// values of the search space that the restriction admits.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "triage/matching/fix_rules.h"

namespace tvtriage::kernel_tuner {
namespace {

const Json& values_of(const FixInputs& inputs, const std::string& name) {
  return member(member(inputs.task.settings.json(), "tune_params"), name);
}

// The product of the parameters that a setting of the task lists, some perhaps more than once.
class Product {
 public:
  Product(const FixInputs& inputs, std::string_view setting) : inputs_(inputs) {
    const Json& names = member(inputs.task.settings.json(), setting);
    for (const auto& [name, value] : inputs.decisions.items()) {
      if (!value.is_number() || value <= 0) continue;
      const std::ptrdiff_t count = std::count(names.begin(), names.end(), name);
      factors_.insert(factors_.end(), count, name);
      if (count > 0) config_[name] = value;
    }
  }

  double value() const {
    double product = 1;
    for (const std::string& name : factors_) product *= number_member(config_, name, 1);
    return product;
  }

  // Null if no config of the search space can be that small.
  Json limit_to(double most) {
    if (factors_.empty() || value() <= most) return {};
    for (const std::string& name : factors_) lower(name, most);
    if (value() > most) return {};
    return {
        {"restriction", fmt::format("{} <= {:.0f}", fmt::join(factors_, " * "), std::floor(most))},
        {"config", config_}};
  }

 private:
  void lower(const std::string& name, double most) {
    std::vector<Json> values;
    for (const Json& each : values_of(inputs_, name)) {
      if (each.is_number() && each > 0 && each < config_[name]) values.push_back(each);
    }
    std::sort(values.begin(), values.end());
    for (; value() > most && !values.empty(); values.pop_back()) config_[name] = values.back();
  }

  const FixInputs& inputs_;
  std::vector<std::string> factors_;
  Json config_ = Json::object();
};

Json require_block(const Json& required, const FixInputs& inputs) {
  const Json& names = member(inputs.task.settings.json(), "block_size_names");
  if (!names.is_array()) return {};
  Json config = Json::object();
  std::vector<std::string> terms;
  for (std::size_t axis = 0; axis < std::min(required.size(), names.size()); ++axis) {
    const std::string name = plain_text(names[axis]);
    const Json& values = values_of(inputs, name);
    if (values.is_null()) continue;
    if (std::find(values.begin(), values.end(), required[axis]) == values.end()) return {};
    config[name] = required[axis];
    terms.push_back(fmt::format("{} == {}", name, plain_text(required[axis])));
  }
  if (terms.empty()) return {};
  return {{"restriction", fmt::format("{}", fmt::join(terms, " and "))}, {"config", config}};
}

Json settings_for(const Diagnosis& diagnosis, const FixInputs& inputs) {
  const Json& facts = diagnosis.facts;
  if (member(facts, "required").is_array()) return require_block(facts["required"], inputs);
  const double limit = number_member(facts, "limit", 0);
  const double requested = number_member(facts, "requested", 0);
  if (limit <= 0 || requested <= limit || facts.contains("axis")) return {};
  if (diagnosis.cause->has(Trait::kThreadLimit))
    return Product(inputs, "block_size_names").limit_to(limit);
  if (text_member(facts, "resource") != "shared memory") return {};
  // The memory is taken to grow in proportion to each parameter in the arrays' sizes.
  Product size(inputs, "shared_memory_factors");
  return size.limit_to(size.value() * limit / requested);
}

class Restrictions : public FixRules {
 public:
  void cure(Diagnosis& diagnosis, const FixInputs& inputs,
            const Catalogue& /*catalogue*/) const override {
    const Json settings = settings_for(diagnosis, inputs);
    if (!settings.is_null()) diagnosis.fix = Fix{{{"settings", settings}}};
  }

  std::vector<std::string> lines_for(const Json& changes, const FixInputs& /*inputs*/,
                                     const RunContext& /*context*/) const override {
    const Json& restriction = member(member(changes, "settings"), "restriction");
    if (restriction.is_null()) return {};
    return {fmt::format("restrictions=[{}]  # in tune_kernel(...), beside any others",
                        dump_json(restriction))};
  }

  Target changed_target(const Target& target, const Json& /*changes*/) const override {
    return target;
  }
};

const TunerCode<FixRules, Restrictions> kFixRules("kernel_tuner");

}  // namespace
}  // namespace tvtriage::kernel_tuner
