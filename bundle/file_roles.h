#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bundle/records.h"

namespace tvtriage {

// What a file of a task or a candidate is for.
enum class FileRole {
  kConfig,        // the tuner's choices, for people to read
  kIr,            // the scheduled program, for people to read
  kDeviceSource,  // generated
  kHostSource,    // generated
  kCode,          // other code that the tuner printed
  kData,          // other text that a replay loads
  kBinary,        // never changed, and never read as text
  kError,
  kOutput,  // of a worker or a device
  kOther,
};

// By its key under [files] in tuner.toml.
std::optional<FileRole> file_role_named(std::string_view name);

// Gives files their roles by glob. The first glob that matches a name decides.
class FileRoles {
 public:
  void add(FileRole role, std::string glob) { rules_.push_back({role, std::move(glob)}); }
  // The names that mean the same for every tuner.
  void add_common_roles();

  FileRole role_of(const std::string& name) const;
  // In the order of the globs.
  std::vector<std::string> names_with(FileRole role, const Files& files) const;
  // Whether a glob spells out the name, or all but its extension, so that the user chose none of
  // it.
  bool is_fixed_name(const std::string& name) const;

 private:
  struct Rule {
    FileRole role;
    std::string glob;
  };

  const Rule* rule_for(const std::string& name) const;

  std::vector<Rule> rules_;
};

}  // namespace tvtriage
