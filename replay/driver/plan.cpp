#include "replay/driver/plan.h"

#include <bit>
#include <map>

#include "tuners/tvm/rpc/codec.h"
#include "replay/step_log.h"
#include "replay/buffers.h"

namespace tvtriage {
namespace {

std::size_t launch_size(const Json& size, const std::string& kernel) {
  if (!size.is_number_unsigned() || size > UINT32_MAX)
    throw NotRun("a launch size of {} is not a constant", kernel);
  return size;
}

std::array<std::size_t, 3> launch_sizes(const Json& sizes, const std::string& kernel) {
  if (!sizes.is_array() || sizes.size() != 3) throw NotRun("the launch of {} has no sizes", kernel);
  return {launch_size(sizes[0], kernel), launch_size(sizes[1], kernel),
          launch_size(sizes[2], kernel)};
}

std::string scalar_bytes(const std::string& dtype, const Json& value) {
  if (dtype == "float32")
    return rpc::Writer().integer(std::bit_cast<std::uint32_t>(value.get<float>())).bytes();
  if (dtype == "float64")
    return rpc::Writer().integer(std::bit_cast<std::uint64_t>(value.get<double>())).bytes();
  if (!value.is_number_integer()) throw NotRun("a kernel takes a scalar of type {}", dtype);
  return rpc::Writer().integer(value.get<std::int64_t>()).bytes().substr(0, size_of({dtype}));
}

class Planner {
 public:
  explicit Planner(const std::vector<Argument>& arguments)
      : plan_{arguments}, arguments_(arguments.size()) {}

  void add(const Json& record) {
    Launch launch{text_member(record, "kernel")};
    launch.grid = launch_sizes(member(record, "grid"), launch.kernel);
    launch.block = launch_sizes(member(record, "block"), launch.kernel);
    if (record.contains("dynamic_shared_bytes"))
      launch.dynamic_shared_bytes = launch_size(record["dynamic_shared_bytes"], launch.kernel);
    if (!member(record, "parameters").is_array()) throw unknown_parameters(launch);
    for (const Json& origin : record["parameters"])
      launch.parameters.push_back(parameter(origin, launch));
    plan_.launches.push_back(std::move(launch));
  }

  LaunchPlan take() { return std::move(plan_); }

 private:
  static NotRun unknown_parameters(const Launch& launch) {
    return NotRun("the bundle does not say what is passed to {}; --rebuild may find out",
                  launch.kernel);
  }

  Launch::Parameter parameter(const Json& origin, const Launch& launch) {
    if (const Json& number = member(origin, "argument");
        number.is_number_unsigned() && number < arguments_)
      return {number.get<std::size_t>()};
    if (member(origin, "value").is_number())
      return {std::nullopt, scalar_bytes(text_member(origin, "dtype"), origin["value"])};
    if (!member(origin, "buffer").is_number()) throw unknown_parameters(launch);
    const auto [known, is_new] =
        intermediates_.try_emplace(dump_json(origin), plan_.buffers.size());
    if (is_new) plan_.buffers.push_back(origin.get<Argument>());
    return {known->second};
  }

  LaunchPlan plan_;
  std::size_t arguments_;
  std::map<std::string, std::size_t> intermediates_;
};

}  // namespace

LaunchPlan plan_launches(const Json& launches, const std::vector<Argument>& arguments) {
  if (launches.empty()) throw NotRun("the bundle has no launches for it; --rebuild may find them");
  Planner planner(arguments);
  for (const Json& launch : launches) planner.add(launch);
  return planner.take();
}

}  // namespace tvtriage
