#include "bundle/shared_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <thread>

#include "base/deadline.h"
#include "base/error.h"
#include "bundle/rollback_journal.h"

namespace tvtriage {
namespace {

using Access = sqlite::Database::Access;

constexpr double kPatienceBeforeCopying = 2;
constexpr double kPatienceWithReaders = 5;
constexpr double kPatienceWithWriters = 120;

bool has_posix_locks(const fs::path& path) {
  // SQLite's own locks are on other bytes.
  struct flock first_byte {};
  first_byte.l_type = F_RDLCK;
  first_byte.l_len = 1;
  return ::fcntl(open_file(path, O_RDONLY).get(), F_SETLK, &first_byte) == 0;
}

void touch_schema(const sqlite::Database& database) { database.integer("PRAGMA schema_version"); }

std::string header_of(const fs::path& path) {
  return read_at(open_file(path, O_RDONLY), 0, kSqliteHeaderSize);
}

// A copy with its journal is what a crash would have left, provided that no transaction began or
// ended meanwhile. Each one has a journal of its own, and changes the header before it removes
// that.
bool copy_between_commits(const fs::path& path, const fs::path& copy, bool asks_for_pause) {
  const std::string header = header_of(path);
  const std::string journal = journal_header(path);
  const auto copy_file = [&](const Fd& from, const fs::path& to) {
    copy_bytes(from, open_file(to, O_WRONLY | O_CREAT | O_TRUNC), 0, [&] {
      if (asks_for_pause) WriteLock::ask_for_pause(path);
    });
  };
  copy_file(open_file(path, O_RDONLY), copy);
  remove_journal_of(copy);
  if (const Fd opened(::open(journal_of(path).c_str(), O_RDONLY | O_CLOEXEC)); opened)
    copy_file(opened, journal_of(copy));
  return journal_header(path) == journal && header_of(path) == header;
}

sqlite::Database open_copy(const BundleFile& file) {
  const TempDir folder;
  const fs::path copy = folder.path() / "copy";
  try {
    const Deadline deadline(kPatienceWithWriters);
    for (int tries = 0; !copy_between_commits(file.path, copy, tries > 1); ++tries) {
      if (deadline.passed()) throw Error("it keeps changing");
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
  } catch (const Error& error) {
    throw Error("{}: cannot take a copy to read, in {}: {}", file.name, temporary_root().native(),
                error.what());
  }
  if (!is_own_journal(copy)) remove_journal_of(copy);
  sqlite::Database database(copy, Access::kUnlocked, file.name);
  touch_schema(database);
  return database;
}

void undo_unless_written(const fs::path& path) {
  try {
    if (const WriteLock::Pointer lock = WriteLock::try_take(path))
      return undo_dead_transaction(*lock);
  } catch (const Error& error) {
    throw sqlite::Busy("{}", error.what());
  }
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
}

}  // namespace

sqlite::Database open_for_reading(const BundleFile& file) {
  const std::optional<WriteLock::Holder> writer = WriteLock::holder_of(file.path);
  if ((writer && !writer->is_here) || !has_posix_locks(file.path)) return open_copy(file);
  try {
    sqlite::Database database(file.path, Access::kReadOnly, file.name);
    database.on_dead_transaction([path = file.path] { undo_unless_written(path); });
    database.set_patience(kPatienceBeforeCopying);
    touch_schema(database);
    database.set_patience(kPatienceWithWriters);
    return database;
  } catch (const sqlite::Busy&) {
    return open_copy(file);
  }
}

void undo_dead_transaction(const WriteLock& lock) {
  if (has_journal(lock.file())) touch_schema(open_for_writing(lock, lock.file()));
}

sqlite::Database open_for_writing(const WriteLock& lock, std::string label) {
  const fs::path& path = lock.file();
  if (::access(path.c_str(), W_OK) != 0) throw Error("{}: {}", label, errno_text());
  if (!is_own_journal(path)) remove_journal_of(path);
  sqlite::Database database(path, has_posix_locks(path) ? Access::kReadWrite : Access::kUnlocked,
                            std::move(label));
  database.set_patience(kPatienceWithReaders);
  return database;
}

}  // namespace tvtriage
