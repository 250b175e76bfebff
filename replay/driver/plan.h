#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "bundle/records.h"

namespace tvtriage {

struct Launch {
  struct Parameter {
    std::optional<std::size_t> buffer;
    std::string scalar;  // its bytes, if it is no buffer
  };

  std::string kernel;
  std::array<std::size_t, 3> grid{};
  std::array<std::size_t, 3> block{};
  std::size_t dynamic_shared_bytes = 0;
  std::vector<Parameter> parameters;
  std::array<std::size_t, 3> cluster{};
  bool is_cooperative = false;
};

// What the tuner's host code would do.
struct LaunchPlan {
  std::vector<Argument> buffers;  // the arguments, then the intermediate ones
  std::vector<Launch> launches;
};

// From a candidate's `launches`. Throws NotRun if they leave anything open.
LaunchPlan plan_launches(const Launches& launches, const std::vector<Argument>& arguments);

}  // namespace tvtriage
