#include "triage/inspection/given_device.h"

#include <array>

namespace tvtriage {
namespace {

constexpr const char* kGivenDevice = "given_device";
constexpr std::array kNamedLimits = {std::pair("shared_bytes", &Device::shared_bytes),
                                     std::pair("static_shared_bytes", &Device::static_shared_bytes),
                                     std::pair("threads", &Device::threads),
                                     std::pair("grid_y_and_z", &Device::grid_y_and_z)};

}  // namespace

void remember_device(const Device& device, Json& environment) {
  Json json = {
      {"name", device.name}, {"target_kinds", device.target_kinds}, {"machine", device.machine}};
  if (device.object_format) json["object_format"] = name_of(*device.object_format);
  for (const auto& [key, field] : kNamedLimits) {
    if (const std::optional<Limit>& limit = device.*field)
      json[key] = {{"value", limit->value}, {"source", limit->source}};
  }
  if (!environment.is_object()) environment = Json::object();
  environment[kGivenDevice] = std::move(json);
}

std::optional<Device> remembered_device(const Json& environment) {
  const Json& json = member(environment, kGivenDevice);
  if (!json.is_object()) return std::nullopt;
  Device device{.name = text_member(json, "name"), .machine = text_member(json, "machine")};
  for (const Json& kind : member(json, "target_kinds"))
    device.target_kinds.push_back(plain_text(kind));
  for (const auto format : {ObjectFile::Format::kElf, ObjectFile::Format::kMachO}) {
    if (text_member(json, "object_format") == name_of(format)) device.object_format = format;
  }
  for (const auto& [key, field] : kNamedLimits) {
    const Json& limit = member(json, key);
    if (const Amount value = amount_of(member(limit, "value")))
      device.*field = Limit{*value, text_member(limit, "source")};
  }
  return device;
}

}  // namespace tvtriage
