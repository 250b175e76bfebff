#include "tuners/tvm/fixes/targets.h"

#include <re2/re2.h>

#include "base/text.h"
#include "triage/inspection/object_file.h"

namespace tvtriage::tvm_fixes {
namespace {

bool is_cpu(const Target& target) { return target.kind() == "llvm" || target.kind() == "c"; }

// TVM works these out again, from the other keys.
void drop_derived(Json& target) {
  if (!target.is_object()) return;
  Json kept = Json::object();
  const auto is_usual_key = [&](const Json& key) {
    return key == "cpu" || key == "gpu" || key == "arm_cpu" || key == member(target, "kind");
  };
  for (const auto& each : target.items()) {
    const Json& value = each.value();
    const bool is_derived =
        each.key().starts_with("feature.") || each.key() == "features" || each.key() == "tag" ||
        (each.key() == "keys" && std::all_of(value.begin(), value.end(), is_usual_key));
    if (!is_derived) kept[each.key()] = value;
  }
  target = std::move(kept);
}

}  // namespace

const Json& cpu_part(const Target& target) {
  return is_cpu(target) ? target.json() : member(target.json(), "host");
}

Json cpu_changes(const Target& target, const Json& values) {
  const auto patch_for = [&](const Json& part) {
    Json patch = part.is_object() ? Json::object() : Json{{"kind", "llvm"}};
    patch.update(values);
    for (const char* key : {"mtriple", "mcpu", "mattr", "mfloat-abi", "mabi"}) {
      if (part.contains(key) && !patch.contains(key)) patch[key] = nullptr;
      if (part.contains(key) && patch[key] == part[key]) patch.erase(key);
    }
    return patch;
  };
  const Json& host = member(target.json(), "host");
  Json changes = is_cpu(target) ? patch_for(target.json()) : Json::object();
  if (!is_cpu(target) || host.is_object()) changes["host"] = patch_for(host);
  return changes;
}

std::string architecture_of(std::string_view triple_or_machine) {
  std::string_view name = triple_or_machine;
  if (name.starts_with("arm-") || name.starts_with("thumb")) name = "armv7";
  switch (machine_number(name).value_or(0)) {
    case 3:
      return "i686";
    case 40:
      return "arm";
    case 62:
      return "x86_64";
    case 183:
      return "aarch64";
    case 243:
      return "riscv64";
    default:
      return "";
  }
}

Target changed(const Target& target, const Json& changes) {
  Json json = target.json();
  json.merge_patch(changes);
  drop_derived(json);
  if (json.contains("host")) drop_derived(json["host"]);
  return Target(std::move(json));
}

Json parse_target_string(std::string_view text) {
  static const RE2 option(R"(\s+--?([\w-]+)(?:[= ]\s*([^-\s]\S*))?)");
  re2::StringPiece rest(text.data(), text.size());
  std::string key;
  if (!RE2::Consume(&rest, R"(\s*(\w+))", &key)) return {};
  Json target = {{"kind", key}};
  for (std::string value; RE2::Consume(&rest, option, &key, &value);) {
    std::int64_t number = 0;
    if (key == "mattr" || key == "keys" || key == "libs") {
      re2::StringPiece items(value);
      for (std::string item; RE2::FindAndConsume(&items, "([^,]+)", &item);)
        target[key].push_back(item);
    } else if (RE2::FullMatch(value, R"((\d{1,15}))", &number)) {
      target[key] = number;
    } else {
      target[key] = value.empty() ? Json(true) : Json(value);
    }
  }
  return trim({rest.data(), rest.size()}).empty() ? target : Json();
}

}  // namespace tvtriage::tvm_fixes
