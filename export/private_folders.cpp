#include "export/private_folders.h"

#include <set>

#include "base/scanning.h"
#include "base/text.h"
#include "base/toml_file.h"
#include "bundle/tuner.h"
#include "triage/matching/regex.h"

namespace tvtriage {
namespace {

using FolderNames = std::set<std::string, std::less<>>;

struct KnownFolders {
  FolderNames system_roots;
  FolderNames before_users;
  FolderNames groups;
  FolderNames software;
  FolderNames work_areas;
};

const KnownFolders& known_folders() {
  static const KnownFolders known = [] {
    const auto& [name, text] = private_patterns_file().front();
    const toml::table file = parse_toml(text, name);
    const TomlReader reader(name);
    const auto names = [&](const char* key) {
      const std::vector<std::string> list = reader.texts(reader.table(file, "folders"), key);
      return FolderNames(list.begin(), list.end());
    };
    KnownFolders folders{names("system_roots"), names("before_users"), names("groups"),
                         names("software"), names("work_areas")};
    for (const std::string& word : listed_by_tuners("export", "ordinary_words")) {
      folders.software.insert(word);
      folders.work_areas.insert(word);
    }
    return folders;
  }();
  return known;
}

}  // namespace

bool groups_users(std::string_view folder) {
  static const Regex form(R"(^(?:.|[\d.]+|[A-Z][A-Z.-]+)$)");
  return known_folders().groups.contains(folder) || known_folders().before_users.contains(folder) ||
         form.found_in(folder);
}

void find_private_folders(std::string_view path,
                          const std::function<void(const PrivateMatch&)>& found) {
  constexpr int kDeepest = 6;
  static const Regex file_name(R"(\.\w{1,5}\.?$)");
  const KnownFolders& known = known_folders();
  std::string_view rest = path.substr(1);
  bool user_is_next = false;
  for (int depth = 0; depth <= kDeepest && !rest.empty(); ++depth) {
    const std::string_view folder = rest.substr(0, rest.find('/'));
    const bool is_last = folder.size() == rest.size();
    rest.remove_prefix(std::min(rest.size(), folder.size() + 1));
    if (depth == 1 && known.work_areas.contains(folder) && !user_is_next) continue;
    if ((depth == 0 && known.system_roots.contains(folder)) || known.software.contains(folder) ||
        folder.starts_with('.') || (is_last && file_name.found_in(folder)))
      return;
    if (depth == 0 || groups_users(folder)) {
      user_is_next = user_is_next || known.before_users.contains(folder);
      continue;
    }
    const std::string_view with_parent =
        path.substr(0, folder.data() + folder.size() - path.data());
    found({user_is_next ? PrivateKind::kUser : PrivateKind::kFolder, folder, with_parent});
    if (user_is_next) return;
  }
}

void find_own_folders(std::string_view path,
                      const std::function<void(const PrivateMatch&)>& found) {
  const KnownFolders& known = known_folders();
  if (!path.starts_with('/')) return;
  std::size_t end = std::min(path.find('/', 1), path.size());
  if (!known.system_roots.contains(path.substr(1, end - 1))) return;
  while (end + 1 < path.size()) {
    const std::size_t start = end + 1;
    end = std::min(path.find('/', start), path.size());
    const std::string_view folder = path.substr(start, end - start);
    if (folder.starts_with('.') || folder.ends_with("-packages")) return;
    if (!folder.empty() && !groups_users(folder) && !known.software.contains(folder))
      found({PrivateKind::kFolder, folder, path.substr(0, end)});
  }
}

}  // namespace tvtriage
