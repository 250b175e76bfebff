#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/embedded.h"
#include "bundle/details.h"
#include "triage/inspection/kernel.h"
#include "triage/inspection/object_file.h"

namespace tvtriage {

struct Limit {
  std::int64_t value = 0;
  std::string source;  // "asked of the device", "the vendor's figure for sm_80"
};

// A device's limits for one block; an absent limit is unknown. They never come from a target, which
// may overstate them.
struct Device {
  std::string name;
  std::vector<std::string> target_kinds;  // that it runs; empty for any
  std::string machine;
  std::optional<ObjectFile::Format> object_format;
  std::optional<Limit> shared_bytes;
  std::optional<Limit> static_shared_bytes;  // CUDA allows less of it than of dynamic
  std::optional<Limit> threads;
  std::optional<Limit> grid_y_and_z;

  bool runs(std::string_view target_kind) const;
};

std::span<const EmbeddedFile> builtin_devices();

// A name from the built-in table, or the path of a TOML file. Throws Error.
Device device_named(const std::string& name_or_path);

// Combines what is known of a record's device, in order of priority: the values it reported,
// `given` (may be null), then the built-in table's entry for its name.
Device device_of(const DeviceRecord& record, std::string_view target_kind, const Device* given);

}  // namespace tvtriage
