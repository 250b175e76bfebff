#include "replay/driver/plan.h"

#include <bit>
#include <map>

#include "replay/buffers.h"
#include "replay/errors.h"

namespace tvtriage {
namespace {

std::size_t launch_size(const Amount& size, const std::string& kernel) {
  if (!size || *size < 0 || *size > UINT32_MAX)
    throw NotRun("a launch size of {} is not a constant", kernel);
  return static_cast<std::size_t>(*size);
}

std::array<std::size_t, 3> launch_sizes(const std::array<Amount, 3>& sizes,
                                        const std::string& kernel) {
  return {launch_size(sizes[0], kernel), launch_size(sizes[1], kernel),
          launch_size(sizes[2], kernel)};
}

std::string scalar_bytes(const std::string& dtype, const Json& value) {
  if (dtype == "float32") return little_endian(std::bit_cast<std::uint32_t>(value.get<float>()), 4);
  if (dtype == "float64")
    return little_endian(std::bit_cast<std::uint64_t>(value.get<double>()), 8);
  if (!value.is_number_integer()) throw NotRun("a kernel takes a scalar of type {}", dtype);
  return little_endian(value.get<std::uint64_t>(), size_of({dtype}));
}

class Planner {
 public:
  explicit Planner(const std::vector<Argument>& arguments)
      : plan_{arguments}, arguments_(std::ssize(arguments)) {}

  void add(const KernelLaunch& record) {
    Launch launch{record.kernel, launch_sizes(record.grid, record.kernel),
                  launch_sizes(record.block, record.kernel)};
    launch.cluster = launch_sizes(record.cluster, record.kernel);
    launch.is_cooperative = record.is_cooperative;
    if (record.states_dynamic_shared_bytes)
      launch.dynamic_shared_bytes = launch_size(record.dynamic_shared_bytes, launch.kernel);
    if (!record.parameters) throw unknown_parameters(launch);
    for (const LaunchParameter& origin : *record.parameters)
      launch.parameters.push_back(parameter(origin, launch));
    plan_.launches.push_back(std::move(launch));
  }

  LaunchPlan take() { return std::move(plan_); }

 private:
  static NotRun unknown_parameters(const Launch& launch) {
    return NotRun("the bundle does not say what is passed to {}; --rebuild may find out",
                  launch.kernel);
  }

  Launch::Parameter parameter(const LaunchParameter& origin, const Launch& launch) {
    if (origin.argument && *origin.argument >= 0 && *origin.argument < arguments_)
      return {static_cast<std::size_t>(*origin.argument)};
    if (origin.scalar.is_number())
      return {std::nullopt, scalar_bytes(origin.type.dtype, origin.scalar)};
    if (!origin.buffer) throw unknown_parameters(launch);
    const auto [known, is_new] = intermediates_.try_emplace(
        dump_json(Json::array({*origin.buffer, origin.type})), plan_.buffers.size());
    if (is_new) plan_.buffers.push_back(origin.type);
    return {known->second};
  }

  LaunchPlan plan_;
  std::int64_t arguments_;
  std::map<std::string, std::size_t> intermediates_;
};

}  // namespace

LaunchPlan plan_launches(const Launches& launches, const std::vector<Argument>& arguments) {
  if (launches.empty()) throw NotRun("the bundle has no launches for it; --rebuild may find them");
  Planner planner(arguments);
  for (const KernelLaunch& launch : launches.items()) planner.add(launch);
  return planner.take();
}

}  // namespace tvtriage
