#include "bundle/write_lock.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <sstream>
#include <thread>

#include <atomic>
#include "base/deadline.h"
#include "base/error.h"
#include "base/process_table.h"
#include "bundle/digest.h"
#include "bundle/log_lines.h"
#include "bundle/rollback_journal.h"

namespace tvtriage {
namespace {

constexpr auto kHeartbeat = std::chrono::seconds(5);
constexpr std::time_t kSecondsUntilGone = 60;
constexpr std::string_view kPauseRequest = "pause";

fs::path resolved(const fs::path& file) { return fs::weakly_canonical(fs::absolute(file)); }

fs::path lock_folder_of(const fs::path& file) {
  constexpr std::size_t kLongestName = 240;
  return file.parent_path() / ("." + file.filename().native().substr(0, kLongestName) + ".lock");
}

const std::string& own_id_space() {
  static const std::string hash = sha256(process_id_space()).substr(0, 16);
  return hash;
}

// All is in the name, so that it appears at once and needs no room on the disk.
std::string own_entry_name(WriteLock::Purpose purpose) {
  std::array<char, 256> host{};
  ::gethostname(host.data(), host.size() - 1);
  static std::atomic<int> count = 0;
  return fmt::format("{} {} {} {} {} {}", static_cast<int>(purpose), ::getpid(),
                     start_time_of(::getpid()), own_id_space(), source_name(host.data()), ++count);
}

// Opening it first makes NFS ask the server. 0 if it is gone.
std::time_t touched_at(const fs::path& path) {
  const Fd opened(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status {};
  return (opened ? ::fstat(opened.get(), &status) : ::stat(path.c_str(), &status)) == 0
             ? status.st_mtime
             : 0;
}

// Nothing if the holder that `entry` names is gone.
std::optional<WriteLock::Holder> living_holder(const fs::path& entry, std::time_t now) {
  WriteLock::Holder holder;
  int purpose = 0;
  std::int64_t started = 0;
  std::string id_space;
  std::istringstream(entry.filename()) >> purpose >> holder.process >> started >> id_space >>
      holder.host;
  holder.purpose = static_cast<WriteLock::Purpose>(std::clamp(purpose, 0, 2));
  holder.is_here = id_space == own_id_space();
  const std::int64_t now_started = holder.is_here ? start_time_of(holder.process) : 0;
  const bool is_alive = holder.is_here ? now_started == started || now_started < 0
                                       : now - touched_at(entry) < kSecondsUntilGone;
  return is_alive ? std::optional(holder) : std::nullopt;
}

std::vector<fs::path> entries_of(const fs::path& lock_folder) {
  std::vector<fs::path> entries;
  std::error_code failed;
  for (fs::directory_iterator entry(lock_folder, failed), end; !failed && entry != end;
       entry.increment(failed))
    entries.push_back(entry->path());
  return entries;
}

void touch_until(const fs::path& folder, const std::future<void>& released) {
  sigset_t all;
  sigfillset(&all);
  ::pthread_sigmask(SIG_BLOCK, &all, nullptr);  // a signal must stop the thread that writes
  while (released.wait_for(kHeartbeat) == std::future_status::timeout)
    ::utimensat(AT_FDCWD, folder.c_str(), nullptr, 0);
}

}  // namespace

std::string WriteLock::Holder::description() const {
  return fmt::format("process {}{}", process, is_here ? "" : " on " + host);
}

WriteLock::Pointer WriteLock::try_take(const fs::path& file, Purpose purpose) {
  const fs::path target = resolved(file);
  const fs::path lock = lock_folder_of(target);
  const std::string name = own_entry_name(purpose);
  std::string draft = lock.native() + "-XXXXXX";
  if (::mkdtemp(draft.data()) == nullptr) throw Error("{}: {}", file.native(), errno_text());
  const RemovedOnSignal cleanup(draft);
  const fs::path entry = fs::path(draft) / name;
  int failure = ::mkdir(entry.c_str(), 0700) == 0 ? 0 : errno;

  // Whoever may write the folder may clear away the lock of a dead process.
  std::error_code ignored;
  const fs::perms shared = fs::status(target.parent_path(), ignored).permissions();
  for (const fs::path& folder : {fs::path(draft), entry})
    fs::permissions(folder, shared, fs::perm_options::add, ignored);
  // Each entry has a name of its own, so no process can remove a newer holder's by mistake. Ages go
  // by the file system's clock, which may differ from ours.
  bool is_held = false;
  for (const fs::path& other : failure == 0 ? entries_of(lock) : std::vector<fs::path>()) {
    std::error_code failed;
    if (living_holder(other, touched_at(entry))) {
      is_held = true;
    } else if (!fs::is_symlink(lock, ignored)) {
      fs::remove_all(other, failed);
    }
    if (failed == std::errc::permission_denied || failed == std::errc::operation_not_permitted)
      failure = failed.value();
  }
  if (failure == 0 && !is_held) {
    ::rmdir(lock.c_str());
    if (::rename(draft.c_str(), lock.c_str()) == 0)
      return Pointer(new WriteLock(target, lock / name));
    if (errno != ENOTEMPTY && errno != EEXIST) failure = errno;
  }
  fs::remove_all(draft, ignored);
  if (failure != 0) throw Error("{}: {}", lock.native(), errno_text(failure));
  return nullptr;
}

WriteLock::Pointer WriteLock::take(const fs::path& file, Purpose purpose,
                                   const std::function<void(std::string_view)>& on_wait) {
  const Deadline quiet(3);
  bool has_said = !on_wait;
  for (int pause = 5;; pause = std::min(pause + pause / 2, 500)) {
    if (Pointer lock = try_take(file, purpose)) return lock;
    const std::optional<Holder> holder = holder_of(file);
    if (holder && holder->purpose != Purpose::kChange) {
      throw Error("{}: capture is still writing it ({}); wait for the run to end", file.native(),
                  holder->description());
    }
    if (holder && quiet.passed() && !std::exchange(has_said, true))
      on_wait(fmt::format("{}: waiting for {}, which is changing it", file.native(),
                          holder->description()));
    std::this_thread::sleep_for(std::chrono::milliseconds(pause));
  }
}

std::optional<WriteLock::Holder> WriteLock::holder_of(const fs::path& file) {
  for (const fs::path& entry : entries_of(lock_folder_of(resolved(file)))) {
    if (std::optional<Holder> holder = living_holder(entry, std::time(nullptr))) return holder;
  }
  return std::nullopt;
}

void WriteLock::ask_for_pause(const fs::path& file) {
  for (const fs::path& entry : entries_of(lock_folder_of(resolved(file)))) {
    // A new request counts as a touch, so a holder that is gone must get only one.
    Fd(::open((entry / kPauseRequest).c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666))
        .close();
  }
}

WriteLock::WriteLock(fs::path file, fs::path own_folder)
    : file_(std::move(file)),
      own_folder_(std::move(own_folder)),
      own_cleanup_(own_folder_),
      lock_cleanup_(own_folder_.parent_path(), RemovedOnSignal::When::kIfEmpty),
      heartbeat_(std::async(std::launch::async, touch_until, own_folder_, released_.get_future())) {
}

WriteLock::~WriteLock() {
  released_.set_value();
  std::error_code ignored;
  fs::remove_all(own_folder_, ignored);
  ::rmdir(own_folder_.parent_path().c_str());
}

bool WriteLock::is_held() const { return touched_at(own_folder_) != 0; }

void WriteLock::require_held() const {
  if (!is_held())
    throw Error("{}: its lock was removed, or taken while this process was suspended",
                file_.native());
}

bool WriteLock::is_pause_wanted() const {
  return ::unlink((own_folder_ / kPauseRequest).c_str()) == 0;
}

void WriteLock::replace_with(const fs::path& draft) const {
  sync_file(draft);
  std::error_code failed;
  if (const fs::file_status status = fs::status(file_, failed); !failed)
    fs::permissions(draft, status.permissions(), failed);
  require_held();
  remove_journal_of(file_);
  fs::rename(draft, file_);
}

}  // namespace tvtriage
