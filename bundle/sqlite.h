#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include "base/error.h"

struct sqlite3;
struct sqlite3_stmt;

// A thin owner of SQLite's handles. Failures throw Error, starting with the database's label.
namespace tvtriage::sqlite {

struct Blob {
  std::string_view bytes;
};

// Another process has kept the file locked for longer than this connection waits.
class Busy : public Error {
 public:
  using Error::Error;
};

class Database;

// One execution of a statement. A bound Blob must outlive it.
class Rows {
 public:
  Rows(const Database& database, sqlite3_stmt* statement)
      : database_(database), statement_(statement) {}
  Rows(Rows&& other) noexcept;
  ~Rows();

  bool next();
  bool is_null(int column) const;
  std::int64_t integer(int column) const;
  // Text or a blob; valid until the next row.
  std::string_view bytes(int column) const;

  void bind(int index, std::int64_t value);
  void bind(int index, std::optional<std::int64_t> value);
  void bind(int index, std::string_view text);
  void bind(int index, Blob blob);

 private:
  const Database& database_;
  sqlite3_stmt* statement_;
};

class Database {
 public:
  // kUnlocked writes too, but takes no POSIX locks.
  enum class Access { kReadOnly, kReadWrite, kUnlocked };

  // An empty path gives a private temporary database.
  Database(const std::string& path, Access access, std::string label);

  const std::string& label() const { return label_; }
  // How long to wait for the locks of others, before throwing Busy.
  void set_patience(double seconds);
  // A connection that cannot write calls `undo` when it meets the journal of a writer that died,
  // and then tries again.
  void on_dead_transaction(std::function<void()> undo) { undo_ = std::move(undo); }

  void execute_script(const std::string& sql);
  // Does nothing where SQLite has rolled back by itself, as it may on a full disk.
  void roll_back();
  void vacuum();

  // Statements are cached, so one text of SQL can have one live Rows at a time.
  template <typename... Values>
  Rows query(std::string_view sql, const Values&... values) const {
    Rows rows(*this, prepared(sql));
    [[maybe_unused]] int index = 0;
    (rows.bind(++index, values), ...);
    return rows;
  }

  template <typename... Values>
  void execute(std::string_view sql, const Values&... values) {
    query(sql, values...).next();
  }

  // The first column of the first row.
  template <typename... Values>
  std::optional<std::int64_t> integer(std::string_view sql, const Values&... values) const {
    Rows rows = query(sql, values...);
    return rows.next() && !rows.is_null(0) ? std::optional(rows.integer(0)) : std::nullopt;
  }

  void check(int result) const;
  // Calls SQLite through `call`, again if it has met a dead writer's journal.
  template <typename Call>
  int retrying(Call call) const;

 private:
  struct Release {
    void operator()(sqlite3* handle) const;
    void operator()(sqlite3_stmt* statement) const;
  };

  sqlite3_stmt* prepared(std::string_view sql) const;

  std::string label_;
  double patience_ = 0;
  std::function<void()> undo_;
  std::unique_ptr<sqlite3, Release> handle_;
  mutable std::map<std::string, std::unique_ptr<sqlite3_stmt, Release>, std::less<>> statements_;
};

}  // namespace tvtriage::sqlite
