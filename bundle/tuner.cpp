#include "bundle/tuner.h"

#include <algorithm>
#include <sstream>

#include "base/toml_file.h"
#include "bundle/tuner_base.h"

namespace tvtriage {
namespace {

constexpr const char* kTunerManifest = "tuner.toml";

using FolderFiles = std::map<std::string, std::string>;

// The Python reads the manifest too, and could not say where a mistake in it is.
void check_manifest(const toml::table& root, const TomlReader& reader) {
  reader.allow_only(root, {"title",     "names",      "default",
                           "module",    "adapter",    "hooks",
                           "variables", "packages",   "locating_variables",
                           "compilers", "markers",    "doctor",
                           "conflicts", "targets",    "files",
                           "decisions", "tracebacks", "device_logs",
                           "export",    "capture",    "replay",
                           "base"});
  reader.allow_only(reader.table(root, "capture"), {"checks", "skips", "records"});
  reader.flag(reader.table(root, "capture"), "records");
  const toml::table& base = reader.table(root, "base");
  reader.allow_only(base, {"tuner", "advice"});
  reader.flag(base, "advice");
  if (!base.empty()) reader.text(reader.required(base, "tuner"));
  reader.allow_only(reader.table(root, "replay"), {"from_source"});
  for (const char* key : {"variables", "packages", "locating_variables"}) reader.texts(root, key);
  if (const toml::node* adapter = root.get("adapter")) reader.text(*adapter);
  if (root.contains("adapter") || root.contains("hooks")) reader.required(root, "module");
  for (const char* name : {"hooks", "compilers", "markers"}) {
    for (const auto& [key, node] : reader.table(root, name)) {
      if (node.is_table()) reader.fail(node, "a key with a dot in it needs quotes");
      reader.text(node);
    }
  }
  for (const char* name : {"decisions", "tracebacks", "device_logs", "export"}) {
    const toml::table& lists = reader.table(root, name);
    for (const auto& [key, node] : lists) reader.texts(lists, key.str());
  }
}

Tuner parse_tuner(const fs::path& folder, FolderFiles files) {
  const std::string path = folder / kTunerManifest;
  const toml::table root = parse_toml(files[kTunerManifest], path);
  files.erase(kTunerManifest);
  const TomlReader reader(path);
  check_manifest(root, reader);
  Tuner tuner{.id = folder.filename(),
              .folder = folder,
              .title = reader.text(reader.required(root, "title")),
              .names = reader.texts(root, "names"),
              .module = root.contains("module") ? reader.text(*root.get("module")) : "",
              .is_default = reader.flag(root, "default"),
              .checks_in_run = reader.flag(reader.table(root, "capture"), "checks"),
              .can_skip = reader.flag(reader.table(root, "capture"), "skips"),
              .replays_from_source = reader.flag(reader.table(root, "replay"), "from_source"),
              .files = std::move(files)};
  if (tuner.names.empty()) tuner.names = {tuner.id};
  const toml::table& globs = reader.table(root, "files");
  for (const auto& [key, node] : globs) {
    const std::optional<FileRole> role = file_role_named(key.str());
    if (!role) reader.fail(node, fmt::format("'{}' is not a role of a file", key.str()));
    for (std::string& glob : reader.texts(globs, key.str()))
      tuner.roles.add(*role, std::move(glob));
  }
  tuner.roles.add_common_roles();
  std::ostringstream json;
  json << toml::json_formatter(root);
  tuner.manifest = parse_json(json.str());
  return tuner;
}

std::deque<Tuner>& known_tuners() {
  static std::deque<Tuner> known = [] {
    std::map<std::string, FolderFiles> folders;
    for (const auto& [name, text] : builtin_tuner_files()) {
      const std::size_t slash = name.find('/');
      folders[std::string(name.substr(0, slash))].emplace(name.substr(slash + 1), text);
    }
    std::deque<Tuner> builtin;
    for (auto& [id, files] : folders)
      builtin.emplace_back(parse_tuner(id, std::move(files))).is_builtin = true;
    return builtin;
  }();
  return known;
}

void add_tuner(const fs::path& folder) {
  if (folder.filename().native().find('.') != std::string::npos)
    throw Error("{}: a tuner's folder cannot have a dot in its name", folder.native());
  FolderFiles files;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    const fs::path& path = entry.path();
    if (path.filename().native().starts_with('.')) continue;
    if (path.extension() == ".py" || path.extension() == ".toml")
      files[path.lexically_relative(folder)] = read_file(path, kMiB);
  }
  Tuner tuner = parse_tuner(folder, std::move(files));
  std::erase_if(known_tuners(), [&](const Tuner& other) { return other.id == tuner.id; });
  known_tuners().push_back(std::move(tuner));
}

template <typename Wanted>
const Tuner* find_tuner(Wanted wanted) {
  const auto found = std::find_if(tuners().rbegin(), tuners().rend(), wanted);
  return found == tuners().rend() ? nullptr : &*found;
}

}  // namespace

std::vector<std::string> listed_by_tuners(std::string_view table, std::string_view key) {
  std::vector<std::string> texts;
  for (const Tuner& tuner : tuners()) {
    for (const Json& each : member(member(tuner.manifest, table), key))
      texts.push_back(plain_text(each));
  }
  return texts;
}

const std::deque<Tuner>& tuners() { return known_tuners(); }

void add_tuners(const fs::path& folder) {
  std::error_code failed;
  const fs::path root = fs::canonical(folder, failed);
  std::vector<fs::path> folders;
  if (!failed) folders.assign(fs::directory_iterator(root, failed), {});
  if (failed) throw Error("{}: {}", folder.native(), failed.message());
  folders.push_back(root);
  std::erase_if(folders,
                [&](const fs::path& each) { return !fs::exists(each / kTunerManifest, failed); });
  if (folders.empty())
    throw Error("{}: no tuner.toml is in this folder or in any just below it", folder.native());
  std::sort(folders.begin(), folders.end());
  for (const fs::path& each : folders) add_tuner(each);
}

const Tuner& default_tuner() {
  const Tuner* tuner = find_tuner([](const Tuner& each) { return each.is_default; });
  return tuner != nullptr ? *tuner : tuners().front();
}

const Tuner& tuner_named(std::string_view name) {
  const Tuner* tuner = find_tuner([&](const Tuner& each) {
    return each.id == name || each.title == name || each.module == name;
  });
  if (tuner != nullptr && tuner->has_adapter()) return *tuner;
  std::string ids;
  for (const Tuner& each : tuners()) {
    if (each.has_adapter()) ids += (ids.empty() ? "" : ", ") + each.id;
  }
  throw Error("--tuner: tvtriage cannot run '{}'; it can run {}", name, ids);
}

const Tuner* tuner_of(const Task& task) { return tuner_called(task.tuner); }

const Tuner* tuner_of(const Run& run) {
  const auto took_part = [&](const Tuner& each) { return run.environment.contains(each.module); };
  // One that has a base loads that too.
  const Tuner* outer =
      find_tuner([&](const Tuner& each) { return took_part(each) && base_of(&each) != nullptr; });
  return outer != nullptr ? outer : find_tuner(took_part);
}

const FileRoles& roles_of(const Task& task) {
  const Tuner* tuner = tuner_of(task);
  return (tuner != nullptr ? *tuner : default_tuner()).roles;
}

}  // namespace tvtriage
