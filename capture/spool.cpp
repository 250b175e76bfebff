#include "capture/spool.h"

#include <algorithm>
#include <cstdlib>

#include "base/error.h"
#include "base/text.h"
#include "bundle/blobs.h"

namespace tvtriage {
namespace {

// PYTHONPATH cannot hold a path with a colon.
fs::path spool_parent() {
  const fs::path root = temporary_root();
  return contains(root.native(), ":") ? "/tmp" : root.lexically_normal();
}

std::vector<fs::path> json_files_in(const fs::path& folder) {
  std::vector<fs::path> paths;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (entry.path().extension() == ".json") paths.push_back(entry.path());
  }
  std::sort(paths.begin(), paths.end());
  return paths;
}

}  // namespace

Spool::Spool() : folder_(spool_parent()) {
  unpack(hook_files(), folder_.path() / "hooks");
  for (const char* name : {"events", "files", "jobs", "extractions"}) {
    fs::create_directory(folder_.path() / name);
  }
}

std::map<std::string, std::string> Spool::variables() const {
  std::string path = folder_.path() / "hooks";
  const char* users = std::getenv("PYTHONPATH");
  if (users != nullptr && *users != '\0') path += fmt::format(":{}", users);
  return {{"PYTHONPATH", path}};
}

std::vector<fs::path> Spool::waiting_events() const {
  // A listing can miss a file that arrives meanwhile and yet show a later one. Whatever led to
  // the newest event of one listing is there before a second begins.
  const std::vector<fs::path> first = json_files_in(folder_.path() / "events");
  if (first.empty()) return {};
  std::vector<fs::path> second = json_files_in(folder_.path() / "events");
  second.erase(std::upper_bound(second.begin(), second.end(), first.back()), second.end());
  return second;
}

std::string Spool::take_file(const Json& entry) const {
  if (entry.contains("text")) return text_member(entry, "text");
  const fs::path path = folder_.path() / "files" / fs::path(text_member(entry, "path")).filename();
  std::string bytes = read_file(path, kMaxFileSize);
  fs::remove(path);
  return bytes;
}

void Spool::refuse_events() const {
  std::error_code ignored;
  // Renamed first: a hook may be adding a file, which would make the removal fail.
  for (const char* name : {"files", "events"}) {
    const fs::path closed = folder_.path() / fmt::format("closed-{}", name);
    fs::rename(folder_.path() / name, closed, ignored);
    fs::remove_all(closed, ignored);
  }
}

bool Spool::python_started() const {
  std::error_code ignored;
  return fs::exists(folder_.path() / "python-started", ignored);
}

std::vector<fs::path> Spool::unfinished_extractions() const {
  return json_files_in(folder_.path() / "extractions");
}

}  // namespace tvtriage
