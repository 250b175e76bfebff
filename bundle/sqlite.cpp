#include "bundle/sqlite.h"

#include <sqlite3.h>

#include <utility>

#include "base/deadline.h"
#include "bundle/damage.h"

namespace tvtriage::sqlite {
namespace {

// SQLite binds a null pointer as NULL, not as empty.
const char* data_of(std::string_view bytes) { return bytes.empty() ? "" : bytes.data(); }

}  // namespace

template <typename Call>
int Database::retrying(Call call) const {
  int result = call();
  if (result != SQLITE_READONLY || !undo_) return result;
  for (const Deadline deadline(patience_);
       result == SQLITE_READONLY &&
       sqlite3_extended_errcode(handle_.get()) == SQLITE_READONLY_ROLLBACK;
       result = call()) {
    if (deadline.passed()) return SQLITE_BUSY;
    undo_();
  }
  return result;
}

Rows::Rows(Rows&& other) noexcept
    : database_(other.database_), statement_(std::exchange(other.statement_, nullptr)) {}

Rows::~Rows() { sqlite3_reset(statement_); }

bool Rows::next() {
  const int result = database_.retrying([this] { return sqlite3_step(statement_); });
  if (result != SQLITE_ROW && result != SQLITE_DONE) database_.check(result);
  return result == SQLITE_ROW;
}

bool Rows::is_null(int column) const {
  return sqlite3_column_type(statement_, column) == SQLITE_NULL;
}

std::int64_t Rows::integer(int column) const { return sqlite3_column_int64(statement_, column); }

std::string_view Rows::bytes(int column) const {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return {data, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column))};
}

void Rows::bind(int index, std::int64_t value) {
  database_.check(sqlite3_bind_int64(statement_, index, value));
}

void Rows::bind(int index, std::optional<std::int64_t> value) {
  if (value) {
    bind(index, *value);
  } else {
    database_.check(sqlite3_bind_null(statement_, index));
  }
}

void Rows::bind(int index, std::string_view text) {
  // Copied, since the rows may be read after a temporary has gone.
  const auto copy = SQLITE_TRANSIENT;  // NOLINT(performance-no-int-to-ptr)
  database_.check(
      sqlite3_bind_text64(statement_, index, data_of(text), text.size(), copy, SQLITE_UTF8));
}

void Rows::bind(int index, Blob blob) {
  database_.check(sqlite3_bind_blob64(statement_, index, data_of(blob.bytes), blob.bytes.size(),
                                      SQLITE_STATIC));
}

void Database::Release::operator()(sqlite3* handle) const { sqlite3_close_v2(handle); }

void Database::Release::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

Database::Database(const std::string& path, Access access, std::string label)
    : label_(std::move(label)) {
  // "./" keeps names such as ":memory:" and "file:x" from meaning anything to SQLite.
  const std::string name = path.empty() || path.front() == '/' ? path : "./" + path;
  const int flags = access == Access::kReadOnly ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE;
  sqlite3* handle = nullptr;
  const int result = sqlite3_open_v2(name.c_str(), &handle, flags | SQLITE_OPEN_NOMUTEX,
                                     access == Access::kUnlocked ? "unix-none" : nullptr);
  handle_.reset(handle);
  check(result);
  // The file is untrusted input.
  check(sqlite3_db_config(handle, SQLITE_DBCONFIG_DEFENSIVE, 1, nullptr));
  check(sqlite3_db_config(handle, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, nullptr));
  check(sqlite3_db_config(handle, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, nullptr));
  check(sqlite3_db_config(handle, SQLITE_DBCONFIG_ENABLE_VIEW, 0, nullptr));
  sqlite3_limit(handle, SQLITE_LIMIT_SQL_LENGTH, 100'000);
  sqlite3_limit(handle, SQLITE_LIMIT_EXPR_DEPTH, 50);
  sqlite3_limit(handle, SQLITE_LIMIT_ATTACHED, 0);
  execute_script("PRAGMA cell_size_check = ON");
}

void Database::set_patience(double seconds) {
  patience_ = seconds;
  sqlite3_busy_timeout(handle_.get(), static_cast<int>(seconds * 1e3));
}

void Database::execute_script(const std::string& sql) {
  check(sqlite3_exec(handle_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

void Database::roll_back() { sqlite3_exec(handle_.get(), "ROLLBACK", nullptr, nullptr, nullptr); }

void Database::vacuum() {
  sqlite3_limit(handle_.get(), SQLITE_LIMIT_ATTACHED, 1);  // for its working copy
  const int result = sqlite3_exec(handle_.get(), "VACUUM", nullptr, nullptr, nullptr);
  sqlite3_limit(handle_.get(), SQLITE_LIMIT_ATTACHED, 0);
  check(result);
}

void Database::check(int result) const {
  if (result == SQLITE_OK) return;
  if (result == SQLITE_BUSY)
    throw Busy("{}: another process keeps it locked, and may be suspended", label_);
  const char* reason = handle_ ? sqlite3_errmsg(handle_.get()) : sqlite3_errstr(result);
  if (result == SQLITE_CORRUPT || result == SQLITE_NOTADB)
    throw Damaged(label_, fmt::format("damaged: {}", reason));
  throw Error("{}: {}", label_, reason);
}

sqlite3_stmt* Database::prepared(std::string_view sql) const {
  auto found = statements_.find(sql);
  if (found == statements_.end()) {
    sqlite3_stmt* statement = nullptr;
    check(retrying([&] {
      return sqlite3_prepare_v2(handle_.get(), sql.data(), static_cast<int>(sql.size()), &statement,
                                nullptr);
    }));
    found = statements_.emplace(sql, std::unique_ptr<sqlite3_stmt, Release>(statement)).first;
  }
  return found->second.get();
}

}  // namespace tvtriage::sqlite
