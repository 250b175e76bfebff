#include "triage/inspection/device_file.h"

#include "base/toml_file.h"

namespace tvtriage {
namespace {

std::optional<Limit>* limit_named(std::string_view key, Device& device) {
  if (key == "max_shared_memory_per_block") return &device.shared_bytes;
  if (key == "max_static_shared_memory_per_block") return &device.static_shared_bytes;
  if (key == "max_threads_per_block") return &device.threads;
  return key == "max_grid_y_and_z" ? &device.grid_y_and_z : nullptr;
}

std::string machine_in(const toml::node& node, std::string_view file) {
  const std::optional<int> number = machine_number(node.value_or(std::string_view()));
  if (!number) TomlReader(file).fail(node, "expected what `uname -m` prints, such as aarch64");
  return machine_name(*number);
}

ObjectFile::Format format_in(const toml::node& node, std::string_view file) {
  for (const auto format : {ObjectFile::Format::kElf, ObjectFile::Format::kMachO}) {
    if (node.value_or(std::string_view()) == name_of(format)) return format;
  }
  TomlReader(file).fail(node, "expected 'ELF' or 'Mach-O'");
}

DeviceEntry entry_of(const toml::table& table, std::string_view file, std::string_view name,
                     const std::string& source) {
  DeviceEntry entry{{.name = std::string(name)}};
  Device& device = entry.device;
  const auto text = [&](const toml::node& node) {
    if (!node.is_string()) TomlReader(file).fail(node, "expected a string");
    return node.as_string()->get();
  };
  for (const auto& [key, node] : table) {
    if (std::optional<Limit>* limit = limit_named(key.str(), device)) {
      if (!node.is_integer() || node.as_integer()->get() < 1)
        TomlReader(file).fail(node, "expected a whole number above 0");
      *limit = Limit{node.as_integer()->get(), source};
    } else if (key == "targets") {
      if (!node.is_array()) TomlReader(file).fail(node, "expected a list");
      for (const toml::node& kind : *node.as_array()) device.target_kinds.push_back(text(kind));
    } else if (key == "machine") {
      device.machine = machine_in(node, file);
    } else if (key == "object_format") {
      device.object_format = format_in(node, file);
    } else if (key == "name") {
      device.name = text(node);
    } else if (key == "source") {
      text(node);
    } else if (key == "reported_as") {
      entry.reported_as = text(node);
    } else {
      TomlReader(file).fail(node, fmt::format("unknown key '{}'", key.str()));
    }
  }
  return entry;
}

}  // namespace

std::vector<DeviceEntry> parse_device_table(std::string_view toml, std::string_view file) {
  std::vector<DeviceEntry> entries;
  const toml::table root = parse_toml(toml, file);
  for (const auto& [name, node] : root) {
    if (!node.is_table()) TomlReader(file).fail(node, "expected a table");
    entries.push_back(entry_of(*node.as_table(), file, name.str(),
                               fmt::format("the vendor's figure for {}", name.str())));
  }
  return entries;
}

Device parse_device_file(std::string_view toml, std::string_view file) {
  Device device = entry_of(parse_toml(toml, file), file, file, fmt::format("from {}", file)).device;
  if (!device.shared_bytes && !device.static_shared_bytes && !device.threads &&
      !device.grid_y_and_z && device.machine.empty()) {
    throw Error("{}: it gives no limit, such as max_shared_memory_per_block", file);
  }
  return device;
}

}  // namespace tvtriage
