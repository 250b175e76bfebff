#include "triage/inspection/outline.h"

namespace tvtriage {

NLOHMANN_JSON_SERIALIZE_ENUM(ObjectFile::Format, {{ObjectFile::Format::kElf, "ELF"},
                                                  {ObjectFile::Format::kMachO, "Mach-O"}})
NLOHMANN_JSON_SERIALIZE_ENUM(ObjectFile::Role, {{ObjectFile::Role::kOther, "other"},
                                                {ObjectFile::Role::kObject, "object"},
                                                {ObjectFile::Role::kLibrary, "library"},
                                                {ObjectFile::Role::kExecutable, "executable"}})

namespace {

template <typename Object, typename Visit>
void for_each_outlined(Object& object, Visit visit) {
  visit("name", object.name);
  visit("format", object.format);
  visit("role", object.role);
  visit("machine", object.machine);
  visit("bits", object.bits);
  visit("has_symbol_table", object.has_symbol_table);
  visit("exports", object.exports);
  visit("hidden", object.hidden);
  visit("undefined", object.undefined);
  visit("optional", object.optional);
  visit("needed", object.needed);
}

}  // namespace

Json outline_of(const Artifact& artifact) {
  Json outline = {{"is_archive", artifact.is_archive},
                  {"unread", artifact.unread},
                  {"kernels", Json::array()},
                  {"objects", Json::array()}};
  for (const Kernel& kernel : artifact.kernels) outline["kernels"].push_back(kernel.name);
  for (const ObjectFile& object : artifact.objects) {
    Json& entry = outline["objects"].emplace_back(Json{{"e_machine", or_null(object.e_machine)}});
    for_each_outlined(object, [&](const char* key, const auto& value) { entry[key] = value; });
  }
  return outline;
}

std::optional<Artifact> artifact_from_outline(const Json& outline) {
  if (!outline.is_object()) return std::nullopt;
  try {
    Artifact artifact{.is_archive = outline.at("is_archive"), .unread = outline.at("unread")};
    for (const Json& name : outline.at("kernels")) artifact.kernels.push_back({plain_text(name)});
    for (const Json& entry : outline.at("objects")) {
      ObjectFile& object = artifact.objects.emplace_back();
      for_each_outlined(object, [&](const char* key, auto& value) { entry.at(key).get_to(value); });
      if (!entry.at("e_machine").is_null()) object.e_machine = entry["e_machine"].get<int>();
    }
    return artifact;
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

}  // namespace tvtriage
