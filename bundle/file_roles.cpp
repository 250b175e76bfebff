#include "bundle/file_roles.h"

#include <fnmatch.h>

#include <algorithm>
#include <array>

namespace tvtriage {

std::optional<FileRole> file_role_named(std::string_view name) {
  constexpr std::array<std::string_view, 9> kNames = {
      "config", "ir", "device_source", "host_source", "code", "data", "binary", "error", "output"};
  const auto* found = std::find(kNames.begin(), kNames.end(), name);
  if (found == kNames.end()) return std::nullopt;
  return static_cast<FileRole>(found - kNames.begin());
}

void FileRoles::add_common_roles() {
  using enum FileRole;
  rules_.insert(rules_.end(), {{kConfig, "config.txt"},
                               {kDeviceSource, "source/device.*"},
                               {kHostSource, "source/host.*"},
                               {kHostSource, "source/*"},
                               {kBinary, "artifact/*"},
                               {kBinary, "*.pickle"},
                               {kError, std::string(file_name::kError)},
                               {kError, std::string(file_name::kEarlierError)},
                               {kError, "rejection.txt"},
                               {kError, std::string(file_name::kStack)},
                               {kOutput, std::string(file_name::kBuildOutput)},
                               {kOutput, std::string(file_name::kRunOutput)},
                               {kOutput, "logs/*"}});
}

const FileRoles::Rule* FileRoles::rule_for(const std::string& name) const {
  const auto found = std::find_if(rules_.begin(), rules_.end(), [&](const Rule& rule) {
    return ::fnmatch(rule.glob.c_str(), name.c_str(), 0) == 0;
  });
  return found == rules_.end() ? nullptr : &*found;
}

FileRole FileRoles::role_of(const std::string& name) const {
  const Rule* rule = rule_for(name);
  return rule == nullptr ? FileRole::kOther : rule->role;
}

std::vector<std::string> FileRoles::names_with(FileRole role, const Files& files) const {
  std::vector<std::string> names;
  for (const Rule& rule : rules_) {
    if (rule.role != role) continue;
    for (const auto& [name, file] : files) {
      if (::fnmatch(rule.glob.c_str(), name.c_str(), 0) == 0 && rule_for(name) == &rule)
        names.push_back(name);
    }
  }
  return names;
}

bool FileRoles::is_fixed_name(const std::string& name) const {
  const Rule* rule = rule_for(name);
  return rule != nullptr &&
         (rule->glob == name || rule->glob == name.substr(0, name.rfind('.')) + ".*");
}

}  // namespace tvtriage
