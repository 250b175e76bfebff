#include "triage/inspection/device.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <re2/re2.h>

#include <algorithm>

#include "base/error.h"
#include "triage/inspection/device_file.h"

namespace tvtriage {
namespace {

struct KnownDevice {
  Device device;
  std::unique_ptr<RE2> reported_as;
};

const std::vector<KnownDevice>& table() {
  static const std::vector<KnownDevice> devices = [] {
    std::vector<KnownDevice> all;
    const EmbeddedFile& file = builtin_devices().front();
    for (DeviceEntry& entry : parse_device_table(file.text, file.name)) {
      auto regex =
          entry.reported_as.empty() ? nullptr : std::make_unique<RE2>("(?i)" + entry.reported_as);
      all.push_back({std::move(entry.device), std::move(regex)});
    }
    return all;
  }();
  return devices;
}

const Device* in_table(std::string name) {
  std::transform(name.begin(), name.end(), name.begin(),
                 [](unsigned char byte) { return std::tolower(byte); });
  if (name.starts_with("sm_") && (name.ends_with('a') || name.ends_with('f'))) name.pop_back();
  for (const KnownDevice& known : table()) {
    if (known.device.name == name) return &known.device;
  }
  return nullptr;
}

// A Metal device may give no name, and most Adrenos give no model, so a tracker's key may serve.
const Device* recognised(const DeviceRecord& record, std::string_view target_kind) {
  if (target_kind == "cuda") {
    std::string version = record.compute_version();
    std::erase(version, '.');
    return in_table("sm_" + version);
  }
  for (const std::string& name : {record.name(), record.key()}) {
    for (const KnownDevice& known : table()) {
      if (known.reported_as && RE2::PartialMatch(name, *known.reported_as)) return &known.device;
    }
  }
  return nullptr;
}

std::optional<Limit> answer(Amount value) {
  return value ? std::optional(Limit{*value, "asked of the device"}) : std::nullopt;
}

void fill_gaps(Device& device, const Device& other) {
  if (device.name.empty()) device.name = other.name;
  if (device.machine.empty()) device.machine = other.machine;
  if (!device.object_format) device.object_format = other.object_format;
  for (const auto limit : {&Device::shared_bytes, &Device::static_shared_bytes, &Device::threads,
                           &Device::grid_y_and_z}) {
    if (!(device.*limit)) device.*limit = other.*limit;
  }
}

}  // namespace

bool Device::runs(std::string_view target_kind) const {
  return target_kinds.empty() ||
         std::find(target_kinds.begin(), target_kinds.end(), target_kind) != target_kinds.end();
}

Device device_named(const std::string& name_or_path) {
  if (const Device* device = in_table(name_or_path)) return *device;
  std::error_code ignored;
  if (fs::exists(name_or_path, ignored))
    return parse_device_file(read_file(name_or_path, kMiB), name_or_path);
  std::vector<std::string_view> names;
  for (const KnownDevice& known : table()) names.emplace_back(known.device.name);
  throw Error("no device or file is named '{}'; the devices are {}", name_or_path,
              fmt::join(names, ", "));
}

Device device_of(const DeviceRecord& record, std::string_view target_kind, const Device* given) {
  const std::optional<int> machine = machine_number(record.machine());
  Device device{.name = record.name(),
                .machine = machine ? machine_name(*machine) : record.machine(),
                .threads = answer(record.max_threads())};
  // The limit that CUDA reports excludes the dynamic shared memory that a kernel can opt into. From
  // 9.0 on it does not hold for static memory either, under the "a" form of an architecture.
  if (target_kind != "cuda") {
    device.shared_bytes = answer(record.max_shared_bytes());
  } else if (std::strtod(record.compute_version().c_str(), nullptr) < 9) {
    device.static_shared_bytes = answer(record.max_shared_bytes());
  }
  for (const Device* other : {given, recognised(record, target_kind)}) {
    if (other != nullptr && other->runs(target_kind)) fill_gaps(device, *other);
  }
  return device;
}

}  // namespace tvtriage
