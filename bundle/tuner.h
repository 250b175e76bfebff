#pragma once

#include <deque>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/embedded.h"
#include "base/file.h"
#include "bundle/file_roles.h"
#include "bundle/records.h"

// A tuner is a folder with a tuner.toml. docs/extending.md describes it.
namespace tvtriage {

std::span<const EmbeddedFile> builtin_tuner_files();

struct Tuner {
  std::string id;   // its folder's name
  fs::path folder;  // as messages name it
  std::string title;
  std::vector<std::string> names;  // that a task's `tuner` may have
  std::string module;              // its Python package, and its key in a run's environment
  bool is_default = false;
  bool is_builtin = false;
  bool checks_in_run = false;        // its hooks carry out `capture --check` themselves
  bool can_skip = false;             // and `capture --skip`
  bool replays_from_source = false;  // a replay always builds, and needs no stored artifact
  FileRoles roles;
  Json manifest;                             // all of tuner.toml
  std::map<std::string, std::string> files;  // its Python and signatures, by path in the folder

  // Whether it has Python that can build and run its candidates.
  bool has_adapter() const { return manifest.contains("adapter"); }
};

// The built-in tuners and any that were added.
const std::deque<Tuner>& tuners();
// `folder` is a tuner's, or holds some. One replaces the tuner of its id. Call before any other
// function here. Throws Error, with the file and line of any mistake.
void add_tuners(const fs::path& folder);

// The one that is assumed where the input names none, as a log does not.
const Tuner& default_tuner();
// One with an adapter, by its id, title or module. Throws Error.
const Tuner& tuner_named(std::string_view name);
// Null if no folder claims the task.
const Tuner* tuner_of(const Task& task);
// The tuner that the run's Python imported, or null.
const Tuner* tuner_of(const Run& run);
// The strings of the list `key` under [`table`], in the manifests of all tuners together.
std::vector<std::string> listed_by_tuners(std::string_view table, std::string_view key);
// A task that no folder claims is read by the default tuner's file names.
const FileRoles& roles_of(const Task& task);

// What the tuners' C++ offers of one interface, such as LogFormat, by tuner id.
template <typename Interface>
std::map<std::string, const Interface*>& tuner_code() {
  static std::map<std::string, const Interface*> code;
  return code;
}

// Null if it has none.
template <typename Interface>
const Interface* code_of(const Tuner& tuner) {
  const auto found = tuner_code<Interface>().find(tuner.id);
  return found == tuner_code<Interface>().end() ? nullptr : found->second;
}

// A tuner's C++ defines one of these at namespace scope for each interface that it implements.
template <typename Interface, typename Implementation>
class TunerCode {
 public:
  explicit TunerCode(const char* tuner_id) { tuner_code<Interface>()[tuner_id] = &code_; }

 private:
  Implementation code_;
};

}  // namespace tvtriage
