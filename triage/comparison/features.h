#pragma once

#include <span>
#include <string_view>

#include "triage/comparison/samples.h"
#include "triage/inspection/kernel.h"

// The names under which decisions and resources are compared.
namespace tvtriage {

namespace feature_name {
constexpr std::string_view kSharedBytes = "shared_bytes";
constexpr std::string_view kThreads = "threads_per_block";
constexpr std::string_view kBlocks = "blocks";
}  // namespace feature_name

// Adds each resource's maximum over the kernels, if it is known for all of them.
void add_resources(const std::vector<Kernel>& kernels, Features& features);

// "name[0]", "name[1]"... A factor of -1 stands for the rest of the loop, and is left out.
void add_factors(std::string_view name, std::span<const double> factors, Features& features);

// Names unnamed decisions by kind and order: "tile_2", "choice_1". [decisions] in a tuner.toml
// lists which kinds are tiles and which are choices; any other kind is a "location".
class DecisionNames {
 public:
  std::string next(std::string_view kind);

 private:
  int tiles_ = 0;
  int choices_ = 0;
  int others_ = 0;
};

}  // namespace tvtriage
