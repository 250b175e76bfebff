#include "bundle/schema.h"

#include <array>

#include "base/error.h"
#include "bundle/records.h"

namespace tvtriage {
namespace {

// Records are JSON, so that a release can add keys without a migration, and so that both forms
// of a bundle share one reader. `outcome` is repeated as a column to count and filter by.
// This text is part of the format: check_schema compares it.
constexpr std::array<std::string_view, 5> kTables = {
    "CREATE TABLE runs (id INTEGER PRIMARY KEY, record TEXT NOT NULL)",
    "CREATE TABLE tasks (id INTEGER PRIMARY KEY, record TEXT NOT NULL)",
    "CREATE TABLE candidates (id INTEGER PRIMARY KEY, outcome TEXT NOT NULL, record TEXT NOT NULL)",
    "CREATE TABLE files (owner_kind TEXT NOT NULL, owner INTEGER NOT NULL, name TEXT NOT NULL,"
    " blob INTEGER NOT NULL, PRIMARY KEY (owner_kind, owner, name)) WITHOUT ROWID",
    "CREATE TABLE blobs (id INTEGER PRIMARY KEY, sha256 TEXT NOT NULL UNIQUE,"
    " size INTEGER NOT NULL, base INTEGER, data BLOB NOT NULL)",
};

}  // namespace

void create_schema(sqlite::Database& database) {
  std::string script = fmt::format("BEGIN; PRAGMA application_id = {}; PRAGMA user_version = {};",
                                   kApplicationId, kFormatVersion);
  for (const std::string_view table : kTables) script += fmt::format("{};", table);
  database.execute_script(script + "COMMIT");
}

void check_schema(const sqlite::Database& database) {
  if (database.integer("PRAGMA application_id") != kApplicationId) {
    throw Error("{}: not a tvtriage bundle (some other SQLite database)", database.label());
  }
  check_format_version(database.label(), database.integer("PRAGMA user_version").value_or(0));
  for (const std::string_view table : kTables) {
    if (!database.integer("SELECT 1 FROM sqlite_master WHERE sql = ?", table)) {
      throw Error("{}: damaged: a table is missing or was altered", database.label());
    }
  }
  if (database.integer("SELECT 1 FROM sqlite_master WHERE type IN ('view', 'trigger')")) {
    throw Error("{}: refused: it holds a view or trigger, which no bundle does", database.label());
  }
  if (database.integer("SELECT count(sql) FROM sqlite_master") != std::ssize(kTables))
    throw Error("{}: refused: it holds a table or index that no bundle does", database.label());
}

void check_format_version(std::string_view label, std::int64_t version) {
  if (version < 1) throw Error("{}: damaged: it has no format version", label);
  if (version > kFormatVersion) {
    throw Error("{}: format version {} is newer than this tvtriage reads ({}); upgrade tvtriage",
                label, version, kFormatVersion);
  }
}

}  // namespace tvtriage
