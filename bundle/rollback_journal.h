#pragma once

#include <string>

#include "base/file.h"

// The file in which SQLite keeps the old pages of a transaction, so that it can undo half of one.
// SQLite knows it only by its name, and would write it into any database that came to have the
// name.
namespace tvtriage {

constexpr std::size_t kSqliteHeaderSize = 100;

std::uint64_t big_endian(std::string_view bytes);

fs::path journal_of(const fs::path& database);
bool has_journal(const fs::path& database);
void remove_journal_of(const fs::path& database);
// False if the journal was left by an earlier file of that name.
bool is_own_journal(const fs::path& database);
// The start of the journal, which differs for each transaction. Empty if there is none.
std::string journal_header(const fs::path& database);

}  // namespace tvtriage
