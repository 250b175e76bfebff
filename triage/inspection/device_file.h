#pragma once

#include "triage/inspection/device.h"

namespace tvtriage {

// One table of devices.toml, or a user's file.
struct DeviceEntry {
  Device device;
  std::string reported_as;  // a regex for the name that its driver gives
};

// Both throw Error, starting with `file` and the line.
std::vector<DeviceEntry> parse_device_table(std::string_view toml, std::string_view file);
Device parse_device_file(std::string_view toml, std::string_view file);

}  // namespace tvtriage
