// The offsets are those of sqlite.org/fileformat2.html, sections 1.3 and 3.
#include "bundle/rollback_journal.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/error.h"

namespace tvtriage {
namespace {

constexpr std::size_t kJournalHeaderSize = 28;

Fd open_journal(const fs::path& database) {
  return Fd(::open(journal_of(database).c_str(), O_RDONLY | O_CLOEXEC));
}

// The database's header as it was before the transaction. Empty if that has not been saved yet.
std::string saved_header(const Fd& journal) {
  constexpr std::string_view kFirstPage("\0\0\0\1SQLite format 3\0", 20);
  for (std::uint64_t offset = 0;; offset += kMiB) {
    const std::string piece = read_at(journal, offset, kMiB + kFirstPage.size());
    if (piece.empty()) return "";
    if (const std::size_t found = piece.find(kFirstPage); found != std::string::npos)
      return read_at(journal, offset + found + 4, kSqliteHeaderSize);
  }
}

}  // namespace

std::uint64_t big_endian(std::string_view bytes) {
  std::uint64_t value = 0;
  for (const char byte : bytes) value = value << 8 | static_cast<unsigned char>(byte);
  return value;
}

fs::path journal_of(const fs::path& database) {
  return fs::weakly_canonical(database).native() + "-journal";
}

bool has_journal(const fs::path& database) {
  return ::access(journal_of(database).c_str(), F_OK) == 0;
}

void remove_journal_of(const fs::path& database) { fs::remove(journal_of(database)); }

std::string journal_header(const fs::path& database) {
  const Fd journal = open_journal(database);
  return journal ? "journal " + read_at(journal, 0, kJournalHeaderSize) : "";
}

bool is_own_journal(const fs::path& database) {
  const Fd journal = open_journal(database);
  const std::string start = journal ? read_at(journal, 0, kJournalHeaderSize) : "";
  if (start.size() < kJournalHeaderSize) return true;  // SQLite takes nothing from it
  const std::string now = read_at(open_file(database, O_RDONLY), 0, kSqliteHeaderSize);
  if (now.size() < kSqliteHeaderSize) return false;

  // The header is written only as a transaction commits, and its count of changes then rises by 1.
  const std::string before = saved_header(journal);
  if (before.size() < kSqliteHeaderSize) return start.substr(16, 4) == now.substr(28, 4);
  return before == now || big_endian(before.substr(24, 4)) + 1 == big_endian(now.substr(24, 4));
}

}  // namespace tvtriage
