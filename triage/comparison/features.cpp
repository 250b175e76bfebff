#include "triage/comparison/features.h"

#include <algorithm>

#include "bundle/tuner.h"

namespace tvtriage {

void add_resources(const std::vector<Kernel>& kernels, Features& features) {
  const auto add = [&](std::string_view name, auto need_of) {
    Amount most;
    for (const Kernel& kernel : kernels) {
      if (!need_of(kernel)) return;
      most = std::max(most, need_of(kernel));
    }
    if (most) features.push_back({std::string(name), static_cast<double>(*most)});
  };
  add(feature_name::kSharedBytes, [](const Kernel& kernel) { return kernel.shared_bytes(); });
  add(feature_name::kThreads, [](const Kernel& kernel) { return kernel.threads; });
  add(feature_name::kBlocks, [](const Kernel& kernel) { return kernel.blocks(); });
}

void add_factors(std::string_view name, std::span<const double> factors, Features& features) {
  for (std::size_t index = 0; index < factors.size(); ++index) {
    if (factors[index] < 0) continue;
    Feature& feature = features.emplace_back(Feature{std::string(name), factors[index]});
    ((feature.name += '[') += std::to_string(index)) += ']';
  }
}

std::string DecisionNames::next(std::string_view kind) {
  static const std::vector<std::string> tiles = listed_by_tuners("decisions", "tile");
  static const std::vector<std::string> choices = listed_by_tuners("decisions", "choice");
  if (std::count(tiles.begin(), tiles.end(), kind) > 0) return "tile_" + std::to_string(++tiles_);
  if (std::count(choices.begin(), choices.end(), kind) > 0)
    return "choice_" + std::to_string(++choices_);
  return "location_" + std::to_string(++others_);
}

}  // namespace tvtriage
