#include "capture/spool.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include <thread>
#include "base/error.h"
#include "base/process_table.h"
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

bool is_own_spool_folder(const fs::path& folder) {
  struct stat status {};
  return ::lstat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
         status.st_uid == ::geteuid() && (status.st_mode & (S_IRWXG | S_IRWXO)) == 0 &&
         folder.filename().native().starts_with("tvtriage-");
}

// True if the folder for attachments was missing.
bool create_missing_parts(const fs::path& root) {
  static const FileTexts hooks = python_for_capture();
  FileTexts missing;
  for (const auto& [name, text] : hooks) {
    if (::access((root / "hooks" / name).c_str(), F_OK) != 0) missing.emplace(name, text);
  }
  write_files(missing, root / "hooks");
  for (const char* name : {"kept", "jobs", "output", "extractions", "owners"})
    fs::create_directory(root / name);
  return fs::create_directory(root / "kept/files");
}

fs::path new_spool_folder() {
  TempDir folder(spool_parent());
  create_missing_parts(folder.path());
  open_inlets(folder.path());
  return folder.release();
}

}  // namespace

Spool::Spool() : Spool(new_spool_folder(), false) {}

Spool::Spool(fs::path path, bool kept)
    : path_(std::move(path)),
      events_(path_ / "kept/events.jsonl"),
      logs_(path_ / "kept/logs.jsonl"),
      kept_(kept) {}

Spool::~Spool() {
  std::error_code ignored;
  if (!kept_) fs::remove_all(path_, ignored);
}

std::unique_ptr<Spool> Spool::at(const fs::path& folder) {
  if (!is_own_spool_folder(folder)) return nullptr;
  try {
    const std::string claim = read_file(folder / "claim", 64 * kKiB);
    const std::size_t end = claim.find('\n');
    if (end == std::string::npos) return nullptr;
    std::unique_ptr<Spool> spool(new Spool(folder, true));
    spool->uid_ = claim.substr(0, end);
    spool->bundle_ = claim.substr(end + 1);
    return spool;
  } catch (const Error&) {
    return nullptr;
  }
}

// The path comes from a bundle, which may be a stranger's.
std::unique_ptr<Spool> Spool::of(const Run& run, const fs::path& bundle) {
  std::unique_ptr<Spool> spool = at(run.spool.path);
  if (!spool || run.uid.empty() || spool->uid_ != run.uid) return nullptr;
  // A copy of the bundle must not take the events from the original.
  std::error_code ignored;
  const bool is_copy =
      fs::exists(spool->bundle_, ignored) && !fs::equivalent(spool->bundle_, bundle, ignored);
  return is_copy ? nullptr : std::move(spool);
}

void Spool::claim(const std::string& uid, const fs::path& bundle) {
  const fs::path absolute = fs::absolute(bundle);
  if (uid == uid_ && absolute == bundle_ && fs::exists(path_ / "claim")) return;
  write_file(path_ / "claim.new", uid + "\n" + absolute.native());
  fs::rename(path_ / "claim.new", path_ / "claim");
  uid_ = uid;
  bundle_ = absolute;
}

void Spool::note_reading() const { ::utimensat(AT_FDCWD, (path_ / "claim").c_str(), nullptr, 0); }

bool Spool::repair(const SpoolProgress& read) {
  ::mkdir(path_.c_str(), 0700);
  if (!is_own_spool_folder(path_))
    throw Error("{} was removed, and cannot be made again", path_.native());
  bool has_lost = create_missing_parts(path_);
  has_lost = events_.restore(read.events, path_ / "events.jsonl") || has_lost;
  has_lost = logs_.restore(read.logs, path_ / "logs.jsonl") || has_lost;
  for (const char* name : kInlets) has_lost = has_lost || !fs::is_symlink(path_ / name);
  const auto lacks_spare = [&](const char* name) {
    return !fs::is_symlink(path_ / "kept" / fmt::format("closed-{}", name));
  };
  if (has_lost || (!is_closed() && std::any_of(kInlets.begin(), kInlets.end(), lacks_spare)))
    open_inlets(path_);
  claim(uid_, bundle_);
  return has_lost;
}

std::uint64_t Spool::backlog(const SpoolProgress& read) const {
  std::uint64_t bytes = events_.size() + logs_.size();
  bytes -= std::min(bytes, read.events + read.logs);
  for (const fs::path& file : files_in(path_ / "kept/files")) {
    std::error_code failed;
    if (const std::uint64_t size = fs::file_size(file, failed); !failed) bytes += size;
  }
  return bytes;
}

void Spool::write_note(const char* name, const Json& note) const {
  try {
    write_file(path_ / name, dump_json(note));
  } catch (const Error&) {
    return;
  }
}

Json Spool::read_note(const char* name) const {
  try {
    return parse_json(read_file(path_ / name, kKiB));
  } catch (const Error&) {
    return {};
  }
}

void Spool::note_ending(const ProcessEnd& ending, bool interrupted) const {
  write_note("ending", {{"ending", ending}, {"interrupted", interrupted}});
}

void Spool::read_ending(Run& run) const {
  const Json note = read_note("ending");
  if (note.is_null()) return;
  run.ending = member(note, "ending").get<ProcessEnd>();
  run.interrupted = member(note, "interrupted") == true;
}

void Spool::note_drained(const SpoolProgress& read) const {
  write_note("drained", {read.events, read.logs});
}

std::optional<SpoolProgress> Spool::drained() const {
  const Json note = read_note("drained");
  return note.size() == 2 ? std::optional(SpoolProgress{path_, note[0], note[1]}) : std::nullopt;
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

bool Spool::has_possible_writer() {
  if (has_living_owner() || is_running_with(last_seen_writer_, path_.native())) return true;
  std::vector<pid_t> jobs = jobs_running_with(path_.native());
  if (jobs.empty()) {
    // A process shows no environment while it execs.
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    jobs = jobs_running_with(path_.native());
  }
  last_seen_writer_ = jobs.empty() ? 0 : jobs.front();
  return !jobs.empty();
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
