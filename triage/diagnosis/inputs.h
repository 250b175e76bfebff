#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "bundle/bundle.h"
#include "bundle/damage.h"
#include "triage/diagnosis/triage_builder.h"
#include "triage/inspection/device.h"
#include "triage/logs/byte_source.h"

namespace tvtriage {

struct InputListeners {
  // `total` is 0 if a pipe leaves it unknown.
  std::function<void(std::uint64_t bytes_read, std::uint64_t total)> on_progress;
  // Must either throw, or arrange for the next `Bundle::open` to salvage the bundle.
  std::function<void(const Damaged&)> on_damage;
};

// Triages a bundle that `export` made from logs alone.
Triage triage_exported_logs(const Bundle& bundle, const Catalogue& catalogue);

// Each input is a bundle, a log or record file, a folder or archive of those, or "-" for standard
// input. Throws Error, starting with the input's name, if one cannot be read.
Triage triage_inputs(const std::vector<std::string>& inputs, const Catalogue& catalogue,
                     const std::optional<Device>& device, const InputListeners& listeners);

}  // namespace tvtriage
