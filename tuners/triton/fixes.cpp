// Works out a change to a failing config. Only Triton's own options are changed, since a kernel's
// grid and masks may depend on its other parameters.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>

#include "triage/matching/fix_rules.h"

namespace tvtriage::triton_fixes {
namespace {

constexpr std::int64_t kHopper = 90;
constexpr std::int64_t kMostThreads = 1024;

Json config_of(const FixInputs& inputs) {
  Json config = Json::object();
  for (const auto& [name, value] : inputs.decisions.items()) config[name] = value;
  return config;
}

std::int64_t number_in(const Json& object, std::string_view key) {
  return amount_of(member(object, key)).value_or(0);
}

// A pipelined loop keeps a buffer for each stage; before Hopper, for all but one. 0 if none fits.
std::int64_t stages_that_fit(std::int64_t stages, const Json& facts, const Target& target) {
  const std::int64_t requested = number_in(facts, "requested");
  const std::int64_t unbuffered = number_in(target.json(), "arch") >= kHopper ? 0 : 1;
  if (stages <= 1 || stages > kMostThreads || requested <= 0) return 0;
  const std::int64_t buffers = number_in(facts, "limit") * (stages - unbuffered) / requested;
  return buffers == 0 ? 0 : std::min(buffers + unbuffered, stages - 1);
}

// Null removes an option.
Json changes_for(const Diagnosis& diagnosis, const FixInputs& inputs) {
  const Json config = config_of(inputs);
  const Json& facts = diagnosis.facts;
  const std::string resource = text_member(facts, "resource");
  const std::string option = text_member(facts, "option");
  const auto warps = static_cast<std::uint64_t>(number_in(config, "num_warps"));
  if (resource == "shared memory") {
    const std::int64_t stages =
        stages_that_fit(number_in(config, "num_stages"), facts, inputs.task.target);
    return stages > 0 ? Json{{"num_stages", stages}} : Json();
  }
  if (diagnosis.cause->has(Trait::kThreadLimit) && warps > 0) {
    const std::int64_t limit = amount_of(member(facts, "limit")).value_or(kMostThreads);
    const std::int64_t warp_size =
        std::max<std::int64_t>(number_in(inputs.task.target.json(), "warp_size"), 1);
    const std::uint64_t most = std::bit_floor(static_cast<std::uint64_t>(limit / warp_size));
    return most > 0 && most < warps ? Json{{"num_warps", most}} : Json();
  }
  if (resource == "registers" && config.contains("maxnreg")) return {{"maxnreg", nullptr}};
  if (option == "num_warps" && warps > 0) return {{"num_warps", std::bit_floor(warps)}};
  if (option == "num_ctas" && number_in(config, "num_ctas") > 1) return {{"num_ctas", 1}};
  return {};
}

class TritonFixRules : public FixRules {
 public:
  void cure(Diagnosis& diagnosis, const FixInputs& inputs,
            const Catalogue& /*catalogue*/) const override {
    const Json changes = changes_for(diagnosis, inputs);
    if (!changes.is_null()) diagnosis.fix = Fix{{{"settings", {{"config", changes}}}}};
  }

  std::vector<std::string> lines_for(const Json& changes, const FixInputs& inputs,
                                     const RunContext& /*context*/) const override {
    const Json& changed = member(member(changes, "settings"), "config");
    const Json config = config_of(inputs);
    std::vector<std::string> parameters;
    for (const auto& each : config.items())
      parameters.push_back(fmt::format("{}={}", each.key(), plain_text(each.value())));
    std::vector<std::string> lines;
    for (const auto& each : changed.items()) {
      lines.push_back(fmt::format("# In the config with {}:", fmt::join(parameters, ", ")));
      lines.push_back(fmt::format("{}={}", each.key(),
                                  each.value().is_null() ? "None" : plain_text(each.value())));
    }
    return lines;
  }

  Target changed_target(const Target& target, const Json& /*changes*/) const override {
    return target;
  }
};

const TunerCode<FixRules, TritonFixRules> kFixRules("triton");

}  // namespace
}  // namespace tvtriage::triton_fixes
