#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"
#include "bundle/blobs.h"
#include "bundle/bundle_file.h"
#include "bundle/damage.h"
#include "bundle/records.h"
#include "bundle/sqlite.h"
#include "bundle/write_lock.h"

namespace tvtriage {

// The records and files of captured runs, in an SQLite database.
class Bundle {
 public:
  // Opens a .tvt or a .zip for reading, going by content. Throws Error naming file and reason.
  static Bundle open(const fs::path& path);
  // Makes later calls of `open` on `path` return only its intact parts. Call after a read has
  // thrown Damaged. False if `path` was already marked.
  static bool salvage_from_now_on(const std::string& path);
  // Makes later calls of `open` on `path` read `unpacked` in its place, under the same name.
  static void read_from_now_on(const std::string& path, const fs::path& unpacked);
  // For a draft that no other process uses. `path` must be an existing empty file.
  static Bundle create(const fs::path& path, std::string label);
  // Throws Error unless `path` is a .tvt that can be changed.
  static void require_changeable(const fs::path& path);
  // Reopens a .tvt for writing, and keeps its lock. With none given, it waits for the lock.
  static Bundle resume(const fs::path& path, WriteLock::Pointer lock = nullptr);
  // Whether the file starts with SQLite's magic bytes. False if it cannot be read.
  static bool is_database(const fs::path& path);
  // A bundle that is deleted with this object. `label` names it in messages.
  static Bundle create_temporary(std::string label);

  const std::string& label() const { return database_.label(); }

  std::vector<Run> runs() const;
  std::map<std::int64_t, Task> tasks() const;
  Task task(std::int64_t id) const;
  // Throws Error, with the range of numbers, if there is no such candidate.
  Candidate candidate(std::int64_t number) const;
  // In order of number. No lock is held while `visit` runs, so a slow reader cannot stall capture.
  void for_each_candidate(const std::function<void(const Candidate&)>& visit,
                          std::int64_t first = 1) const;
  // Visits the JSON record, without files, of each candidate from `first` to `last`. `visit` must
  // be quick: it runs under a database lock.
  using RecordVisitor = std::function<void(std::int64_t number, std::string_view record)>;
  void for_each_record(std::int64_t first, std::int64_t last, const RecordVisitor& visit) const;
  std::int64_t last_number() const;
  // The candidate's files for which `is_message_file` holds.
  Files message_files(std::int64_t candidate) const;
  // The numbers of the candidates that have a file in `folder`.
  std::set<std::int64_t> candidates_with(std::string_view folder) const;
  std::string read(const FileRef& file) const;
  // Empty if there is no such file.
  std::string read(const Files& files, std::string_view name) const;

  // Adds a file to a candidate in memory only; the database is not changed.
  void add_file_in_memory(std::int64_t candidate, const std::string& name, std::string bytes);

  // Runs `write` as one transaction.
  void transaction(const std::function<void()>& write);
  // For a resumed bundle: whether its path and its lock are still its own, and its open file.
  bool is_in_place() const { return lock_->is_held() && is_same_file(lock_->file(), file_); }
  const Fd& file() const { return file_; }
  bool has_file(const FileRef& file) const;
  FileRef put_file(std::string_view bytes, const FileRef* similar = nullptr);
  // These replace any record with the same id. Store its files with `put_file` first.
  void put(const Run& run);
  void put(const Task& task);
  void put(const Candidate& candidate);
  // For a candidate that is new here and has no files. `record` is its JSON.
  void put_record(std::int64_t number, Outcome outcome, std::string_view record);
  void set_file(std::int64_t candidate, std::string_view name, const FileRef& file);
  void remove_file(std::int64_t candidate, std::string_view name);
  void remove_from_candidates(std::string_view name);

  // The size of the database, not counting free pages.
  std::uint64_t used_bytes() const;
  void remove_unused_files();
  // Shrinks the file by releasing its free pages. Call between transactions.
  void compact();

 private:
  friend Bundle carve_database(const BundleFile& file);

  explicit Bundle(sqlite::Database database) : database_(std::move(database)) {}

  static Bundle open_database(const BundleFile& file, std::string_view header);

  template <typename Record>
  Record parse(std::string_view kind, const sqlite::Rows& row) const;
  void include_memory_files(std::int64_t candidate, Files& files) const;
  void put_files(std::string_view kind, std::int64_t owner, const Files& files);

  void begin_transaction();

  WriteLock::Pointer lock_;  // if it was resumed
  Fd file_;
  sqlite::Database database_;
  mutable BlobStore blobs_;
  std::map<std::int64_t, Files> memory_files_;
  std::map<std::string, std::string> memory_contents_;  // by SHA-256
};

}  // namespace tvtriage
