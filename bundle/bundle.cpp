#include "bundle/bundle.h"

#include <fcntl.h>
#include "base/error.h"
#include "bundle/digest.h"
#include "bundle/schema.h"
#include "bundle/shared_file.h"

namespace tvtriage {
namespace {

constexpr std::string_view kRun = "run";
constexpr std::string_view kTask = "task";
constexpr std::string_view kCandidate = "candidate";

std::int64_t id_of(const Run& run) { return run.id; }
std::int64_t id_of(const Task& task) { return task.id; }
std::int64_t id_of(const Candidate& candidate) { return candidate.number; }

}  // namespace

Bundle Bundle::create(const fs::path& path, std::string label) {
  Bundle bundle({path, sqlite::Database::Access::kUnlocked, std::move(label)});
  // Neither is stored in the file, whose later writers get the usual rollback journal.
  bundle.database_.execute_script(
      "PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF;"
      " PRAGMA cache_size = -32000");
  create_schema(bundle.database_);
  return bundle;
}

Bundle Bundle::create_temporary(std::string label) {
  Bundle bundle({"", sqlite::Database::Access::kReadWrite, std::move(label)});
  create_schema(bundle.database_);
  return bundle;
}

// `row` holds the id, then the record.
template <typename Record>
Record Bundle::parse(std::string_view kind, const sqlite::Rows& row) const {
  const std::int64_t id = row.integer(0);
  Record record;
  try {
    parse_json(row.bytes(1)).get_to(record);
    if (id_of(record) != id) throw Error("its record has another number");
  } catch (const Error& error) {
    throw Damaged(label(), fmt::format("damaged: {} {}: {}", kind, id, error.what()));
  }
  for (sqlite::Rows files = database_.query(
           "SELECT name, blob FROM files WHERE owner_kind = ? AND owner = ?", kind, id);
       files.next();) {
    if (!is_safe_file_name(files.bytes(0))) {
      throw Error("{}: refused: {} {} has a file whose name leaves its folder", label(), kind, id);
    }
    FileRef& file = record.files[std::string(files.bytes(0))];
    sqlite::Rows blob =
        database_.query("SELECT sha256, size FROM blobs WHERE id = ?", files.integer(1));
    if (!blob.next()) continue;
    file = {std::string(blob.bytes(0)), static_cast<std::uint64_t>(blob.integer(1))};
    blobs_.note_row(file, files.integer(1));
  }
  if (kind == kCandidate) include_memory_files(id, record.files);
  return record;
}

std::vector<Run> Bundle::runs() const {
  std::vector<Run> all;
  sqlite::Rows rows = database_.query("SELECT id, record FROM runs ORDER BY id");
  while (rows.next()) all.push_back(parse<Run>(kRun, rows));
  return all;
}

std::map<std::int64_t, Task> Bundle::tasks() const {
  std::map<std::int64_t, Task> all;
  sqlite::Rows rows = database_.query("SELECT id, record FROM tasks");
  while (rows.next()) all.emplace(rows.integer(0), parse<Task>(kTask, rows));
  return all;
}

Task Bundle::task(std::int64_t id) const {
  sqlite::Rows row = database_.query("SELECT id, record FROM tasks WHERE id = ?", id);
  if (!row.next()) throw Damaged(label(), fmt::format("damaged: task {} is missing", id));
  return parse<Task>(kTask, row);
}

Candidate Bundle::candidate(std::int64_t number) const {
  sqlite::Rows row = database_.query("SELECT id, record FROM candidates WHERE id = ?", number);
  if (row.next()) return parse<Candidate>(kCandidate, row);
  const std::int64_t last = last_number();
  throw Error("{}: no candidate {} ({})", label(), number,
              last > 0 ? fmt::format("it holds 1 to {}", last) : "it holds none");
}

void Bundle::for_each_candidate(const std::function<void(const Candidate&)>& visit,
                                std::int64_t first) const {
  for (std::int64_t last = first - 1;;) {
    std::vector<Candidate> page;
    {
      sqlite::Rows rows = database_.query(
          "SELECT id, record FROM candidates WHERE id > ? ORDER BY id LIMIT 500", last);
      while (rows.next()) page.push_back(parse<Candidate>(kCandidate, rows));
    }
    if (page.empty()) return;
    for (const Candidate& candidate : page) {
      if (candidate.number <= last) throw Damaged(label(), "damaged: candidates out of order");
      last = candidate.number;
      visit(candidate);
    }
  }
}

void Bundle::for_each_record(std::int64_t first, std::int64_t last,
                             const RecordVisitor& visit) const {
  for (std::int64_t done = first - 1, before = done - 1; done > before;) {
    before = done;
    sqlite::Rows rows = database_.query(
        "SELECT id, record FROM candidates WHERE id > ? AND id <= ? ORDER BY id LIMIT 1000", done,
        last);
    while (rows.next()) {
      if (rows.integer(0) <= done) throw Damaged(label(), "damaged: candidates out of order");
      done = rows.integer(0);
      visit(done, rows.bytes(1));
    }
  }
}

std::int64_t Bundle::last_number() const {
  return database_.integer("SELECT max(id) FROM candidates").value_or(0);
}

Files Bundle::message_files(std::int64_t candidate) const {
  Files files;
  sqlite::Rows rows = database_.query(
      "SELECT name, blob FROM files WHERE owner_kind = ? AND owner = ?", kCandidate, candidate);
  while (rows.next()) {
    if (!is_message_file(rows.bytes(0))) continue;
    sqlite::Rows blob =
        database_.query("SELECT sha256, size FROM blobs WHERE id = ?", rows.integer(1));
    FileRef& file = files[std::string(rows.bytes(0))];
    if (!blob.next()) continue;
    file = {std::string(blob.bytes(0)), static_cast<std::uint64_t>(blob.integer(1))};
    blobs_.note_row(file, rows.integer(1));
  }
  include_memory_files(candidate, files);
  return files;
}

std::set<std::int64_t> Bundle::candidates_with(std::string_view folder) const {
  std::set<std::int64_t> numbers;
  sqlite::Rows rows =
      database_.query("SELECT owner FROM files WHERE owner_kind = ? AND name > ? AND name < ?",
                      kCandidate, folder, fmt::format("{}\xff", folder));
  while (rows.next()) numbers.insert(numbers.end(), rows.integer(0));
  for (const auto& [number, files] : memory_files_) {
    if (!names_under(files, folder).empty()) numbers.insert(number);
  }
  return numbers;
}

void Bundle::add_file_in_memory(std::int64_t candidate, const std::string& name,
                                std::string bytes) {
  const FileRef& file = memory_files_[candidate][name] = {sha256(bytes), bytes.size()};
  memory_contents_[file.sha256] = std::move(bytes);
}

void Bundle::include_memory_files(std::int64_t candidate, Files& files) const {
  if (const auto in_memory = memory_files_.find(candidate); in_memory != memory_files_.end())
    files.insert(in_memory->second.begin(), in_memory->second.end());
}

std::string Bundle::read(const FileRef& file) const {
  const auto in_memory = memory_contents_.find(file.sha256);
  return in_memory == memory_contents_.end() ? blobs_.read(database_, file) : in_memory->second;
}

std::string Bundle::read(const Files& files, std::string_view name) const {
  const auto found = files.find(name);
  return found == files.end() ? "" : read(found->second);
}

// A suspended reader may keep its lock for days. It is left with the file as it was, and the bundle
// goes on in a copy.
void Bundle::begin_transaction() {
  if (lock_) lock_->require_held();
  try {
    return database_.execute("BEGIN EXCLUSIVE");
  } catch (const sqlite::Busy&) {
    if (!lock_) throw;
  }
  const TempDir aside(lock_->scratch());
  const fs::path copy = aside.path() / "copy";
  copy_bytes(file_, open_file(copy, O_WRONLY | O_CREAT));
  lock_->replace_with(copy);
  file_ = open_file(lock_->file(), O_RDONLY);
  database_ = open_for_writing(*lock_, label());
  database_.execute("BEGIN EXCLUSIVE");
}

void Bundle::transaction(const std::function<void()>& write) {
  begin_transaction();
  try {
    write();
    if (lock_) lock_->require_held();
    database_.execute("COMMIT");
  } catch (...) {
    database_.roll_back();
    blobs_.forget_bases();
    throw;
  }
}

bool Bundle::has_file(const FileRef& file) const {
  return database_.integer("SELECT 1 FROM blobs WHERE sha256 = ?", file.sha256).has_value();
}

FileRef Bundle::put_file(std::string_view bytes, const FileRef* similar) {
  return blobs_.put(database_, bytes, similar);
}

void Bundle::put(const Run& run) {
  database_.execute("REPLACE INTO runs VALUES (?, ?)", run.id, dump_json(run));
  put_files(kRun, run.id, run.files);
}

void Bundle::put(const Task& task) {
  database_.execute("REPLACE INTO tasks VALUES (?, ?)", task.id, dump_json(task));
  put_files(kTask, task.id, task.files);
}

void Bundle::put(const Candidate& candidate) {
  database_.execute("REPLACE INTO candidates VALUES (?, ?, ?)", candidate.number,
                    name_of(candidate.outcome), dump_json(candidate));
  put_files(kCandidate, candidate.number, candidate.files);
}

void Bundle::put_record(std::int64_t number, Outcome outcome, std::string_view record) {
  database_.execute("INSERT INTO candidates VALUES (?, ?, ?)", number, name_of(outcome), record);
}

void Bundle::remove_file(std::int64_t candidate, std::string_view name) {
  database_.execute("DELETE FROM files WHERE owner_kind = ? AND owner = ? AND name = ?", kCandidate,
                    candidate, name);
}

void Bundle::set_file(std::int64_t candidate, std::string_view name, const FileRef& file) {
  database_.execute("REPLACE INTO files VALUES (?, ?, ?, (SELECT id FROM blobs WHERE sha256 = ?))",
                    kCandidate, candidate, name, file.sha256);
}

void Bundle::remove_from_candidates(std::string_view name) {
  database_.execute("DELETE FROM files WHERE owner_kind = ? AND name = ?", kCandidate, name);
}

std::uint64_t Bundle::used_bytes() const {
  const auto figure = [&](const char* sql) { return database_.integer(sql).value_or(0); };
  return (figure("PRAGMA page_count") - figure("PRAGMA freelist_count")) *
         figure("PRAGMA page_size");
}

void Bundle::remove_unused_files() {
  blobs_.forget_bases();
  database_.execute(
      "DELETE FROM blobs WHERE id NOT IN (SELECT blob FROM files UNION"
      " SELECT base FROM files JOIN blobs ON id = blob WHERE base IS NOT NULL)");
}

void Bundle::compact() { database_.vacuum(); }

void Bundle::put_files(std::string_view kind, std::int64_t owner, const Files& files) {
  database_.execute("DELETE FROM files WHERE owner_kind = ? AND owner = ?", kind, owner);
  for (const auto& [name, file] : files) {
    database_.execute("INSERT INTO files VALUES (?, ?, ?, (SELECT id FROM blobs WHERE sha256 = ?))",
                      kind, owner, name, file.sha256);
  }
}

}  // namespace tvtriage
