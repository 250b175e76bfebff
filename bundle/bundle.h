#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"
#include "bundle/blobs.h"
#include "bundle/damage.h"
#include "bundle/records.h"
#include "bundle/sqlite.h"

namespace tvtriage {

// The records and files of captured runs, in an SQLite database.
class Bundle {
 public:
  // Opens either form, told apart by content, for reading. Throws Error naming file and reason.
  static Bundle open(const fs::path& path);
  // Damage may show at any read, as Damaged. After this, `open` gives what is intact of that file.
  // False if it did so already.
  static bool salvage_from_now_on(const std::string& path);
  // `path` must be an existing empty file.
  static Bundle create(const fs::path& path);
  // Goes on writing one that `create` began. Throws Error for anything else, a zip included.
  static Bundle resume(const fs::path& path);
  // By its first bytes. False if it cannot be read.
  static bool is_database(const fs::path& path);
  // One that lasts as long as this object. `label` names it in messages.
  static Bundle create_temporary(std::string label);

  const std::string& label() const { return database_.label(); }

  std::vector<Run> runs() const;
  std::map<std::int64_t, Task> tasks() const;
  Task task(std::int64_t id) const;
  // Throws Error, with the range of numbers, if there is no such candidate.
  Candidate candidate(std::int64_t number) const;
  // In order of number. No lock is held while `visit` runs, so a slow reader cannot stall capture.
  void for_each_candidate(const std::function<void(const Candidate&)>& visit) const;
  // The same for numbers in a range, as the records' JSON and without their files. `visit` must be
  // quick: it runs under a lock.
  using RecordVisitor = std::function<void(std::int64_t number, std::string_view record)>;
  void for_each_record(std::int64_t first, std::int64_t last, const RecordVisitor& visit) const;
  std::int64_t last_number() const;
  // Only those that `is_message_file`.
  Files message_files(std::int64_t candidate) const;
  // Those with a file in `folder`.
  std::set<std::int64_t> candidates_with(std::string_view folder) const;
  std::string read(const FileRef& file) const;
  // Empty if there is no such file.
  std::string read(const Files& files, std::string_view name) const;

  // Gives a candidate a file for as long as this object lasts. Nothing is written.
  void lend_file(std::int64_t candidate, const std::string& name, std::string bytes);

  // Runs `write` as one transaction.
  void transaction(const std::function<void()>& write);
  FileRef put_file(std::string_view bytes, const FileRef* similar = nullptr);
  // These replace the record of the same id. Its files must have been put.
  void put(const Run& run);
  void put(const Task& task);
  void put(const Candidate& candidate);
  void set_file(std::int64_t candidate, std::string_view name, const FileRef& file);
  void remove_from_candidates(std::string_view name);

  // Not counting the room that removed files have left.
  std::uint64_t used_bytes() const;
  void remove_unused_files();
  // Gives that room back. Call between transactions.
  void compact();

 private:
  explicit Bundle(sqlite::Database database) : database_(std::move(database)) {}

  static Bundle salvage_database(const fs::path& path, std::string_view header);
  static Bundle open_database(const fs::path& path, std::string_view header);

  template <typename Record>
  Record parse(std::string_view kind, const sqlite::Rows& row) const;
  void add_lent_files(std::int64_t candidate, Files& files) const;
  void put_files(std::string_view kind, std::int64_t owner, const Files& files);

  sqlite::Database database_;
  mutable BlobStore blobs_;
  bool skips_unreadable_files_ = false;
  std::map<std::int64_t, Files> lent_files_;
  std::map<std::string, std::string> lent_contents_;  // by SHA-256
};

}  // namespace tvtriage
