#include "capture/spool.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/error.h"
#include "base/host.h"
#include "base/text.h"
#include "python/python_files.h"

namespace tvtriage {
namespace {

constexpr std::array<const char*, 3> kInlets = {"events.jsonl", "logs.jsonl", "files"};

// PYTHONPATH cannot hold a path with a colon.
fs::path spool_parent() {
  const fs::path root = temporary_root();
  return contains(root.native(), ":") ? "/tmp" : root.lexically_normal();
}

std::vector<fs::path> files_in(const fs::path& folder) {
  std::error_code ignored;
  std::vector<fs::path> paths(fs::directory_iterator(folder, ignored), {});
  std::sort(paths.begin(), paths.end());
  return paths;
}

void open_inlets(const fs::path& root) {
  for (const char* name : kInlets) {
    const fs::path spare = root / "kept" / fmt::format("closed-{}", name);
    fs::remove(spare);
    fs::create_symlink(fs::path("kept") / name, spare);
    fs::rename(spare, root / name);
    fs::create_symlink("/dev/null", spare);  // made now, since the disk may be full by then
  }
}

struct Claim {
  Fd file;
  fs::path bundle;
};

// The path comes from a bundle, which may be a stranger's.
std::optional<Claim> claim_of(const Run& run) {
  struct stat status {};
  const fs::path folder = run.spool.path;
  if (run.uid.empty() || ::lstat(folder.c_str(), &status) != 0 || !S_ISDIR(status.st_mode) ||
      status.st_uid != ::geteuid() || (status.st_mode & (S_IRWXG | S_IRWXO)) != 0 ||
      !folder.filename().native().starts_with("tvtriage-"))
    return std::nullopt;
  try {
    const std::string text = read_file(folder / "claim", 64 * kKiB);
    if (!text.starts_with(run.uid + "\n")) return std::nullopt;
    return Claim{open_file(folder / "claim", O_RDWR), text.substr(run.uid.size() + 1)};
  } catch (const Error&) {
    return std::nullopt;
  }
}

bool take_lock(const Fd& file) { return ::flock(file.get(), LOCK_EX | LOCK_NB) == 0; }

}  // namespace

Spool::Spool() {
  TempDir folder(spool_parent());
  const fs::path& root = folder.path();
  write_files(python_for_capture(), root / "hooks");
  for (const char* name : {"kept", "kept/files", "jobs", "output", "extractions", "owners"}) {
    fs::create_directory(root / name);
  }
  for (const char* name : {"events.jsonl", "logs.jsonl"}) write_file(root / "kept" / name, "");
  open_inlets(root);
  claim_ = open_file(root / "claim", O_RDWR | O_CREAT);
  take_lock(claim_);
  path_ = folder.release();
}

Spool::~Spool() {
  std::error_code ignored;
  if (!kept_) fs::remove_all(path_, ignored);
}

std::unique_ptr<Spool> Spool::take_over(const Run& run, const fs::path& bundle) {
  std::optional<Claim> claim = claim_of(run);
  if (!claim) return nullptr;
  // A copy of the bundle must not take the events from the original.
  std::error_code ignored;
  if (fs::exists(claim->bundle, ignored) && !fs::equivalent(claim->bundle, bundle, ignored))
    return nullptr;
  if (!take_lock(claim->file)) return nullptr;
  return std::unique_ptr<Spool>(new Spool(run.spool.path, std::move(claim->file)));
}

bool Spool::exists_for(const Run& run) { return claim_of(run).has_value(); }

void Spool::claim(const std::string& uid, const fs::path& bundle) const {
  const std::string text = uid + "\n" + fs::absolute(bundle).native();
  ::lseek(claim_.get(), 0, SEEK_SET);
  write_fully(claim_.get(), text);
  if (::ftruncate(claim_.get(), static_cast<off_t>(text.size())) != 0)
    throw Error("cannot write: {}", errno_text());
}

std::map<std::string, std::string> Spool::variables() const {
  std::string path = path_ / "hooks";
  const char* users = std::getenv("PYTHONPATH");
  if (users != nullptr && *users != '\0') path += fmt::format(":{}", users);
  return {{"PYTHONPATH", path}, {"TVTRIAGE_SPOOL", path_}};
}

void Spool::add_owner(pid_t process) const {
  const fs::path mark = path_ / "owners" / std::to_string(process);
  Fd(::open(mark.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600)).close();
}

bool Spool::has_living_owner() const {
  const std::vector<fs::path> owners = files_in(path_ / "owners");
  return std::any_of(owners.begin(), owners.end(), [&](const fs::path& owner) {
    return is_running_with(std::atoi(owner.filename().c_str()), path_.native());
  });
}

void Spool::append_to_logs(std::string_view lines) const {
  write_fully(open_file(path_ / "logs.jsonl", O_WRONLY | O_APPEND).get(), lines);
}

fs::path Spool::attachment(std::string_view name) const {
  return path_ / "kept/files" / fs::path(name).filename();
}

void Spool::close() const {
  std::error_code ignored;
  for (const char* name : kInlets)
    fs::rename(path_ / "kept" / fmt::format("closed-{}", name), path_ / name, ignored);
}

void Spool::reopen() const { open_inlets(path_); }

bool Spool::is_closed() const {
  std::error_code ignored;
  return !fs::is_directory(path_ / "files", ignored);
}

bool Spool::python_started() const {
  std::error_code ignored;
  return fs::exists(path_ / "python-started", ignored);
}

std::vector<fs::path> Spool::unfinished_extractions() const {
  std::vector<fs::path> paths = files_in(path_ / "extractions");
  std::erase_if(paths, [](const fs::path& path) { return path.extension() != ".json"; });
  return paths;
}

std::vector<fs::path> Spool::unfinished_output() const { return files_in(path_ / "output"); }

}  // namespace tvtriage
