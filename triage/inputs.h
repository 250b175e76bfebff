#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "triage/inspection/device.h"
#include "triage/tally.h"

namespace tvtriage {

// `total` is 0 if a pipe leaves it unknown.
using ProgressListener = std::function<void(std::uint64_t bytes_read, std::uint64_t total)>;

// Each input is a bundle, a log or record file, a folder of those, or "-" for standard input.
// Throws Error, starting with the input's name, if one cannot be read.
Triage triage_inputs(const std::vector<std::string>& inputs, const Catalogue& catalogue,
                     const std::optional<Device>& device, const ProgressListener& on_progress);

}  // namespace tvtriage
