#include "bundle/bundle.h"

#include "base/error.h"
#include "bundle/blobs.h"
#include "bundle/schema.h"

namespace tvtriage {
namespace {

constexpr std::string_view kRun = "run";
constexpr std::string_view kTask = "task";
constexpr std::string_view kCandidate = "candidate";

std::int64_t id_of(const Run& run) { return run.id; }
std::int64_t id_of(const Task& task) { return task.id; }
std::int64_t id_of(const Candidate& candidate) { return candidate.number; }

}  // namespace

Bundle Bundle::create(const fs::path& path) {
  // The default rollback journal is kept: WAL fails on NFS and leaves files behind.
  Bundle bundle({path, sqlite::Database::Access::kReadWrite, path});
  create_schema(bundle.database_);
  return bundle;
}

Bundle Bundle::resume(const fs::path& path) {
  return Bundle({path, sqlite::Database::Access::kReadWrite, path});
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
    throw Error("{}: damaged: {} {}: {}", label(), kind, id, error.what());
  }
  sqlite::Rows files = database_.query(
      "SELECT name, sha256, size FROM files LEFT JOIN blobs ON blobs.id = blob"
      " WHERE owner_kind = ? AND owner = ?",
      kind, id);
  while (files.next()) {
    if (!is_safe_file_name(files.bytes(0))) {
      throw Error("{}: refused: {} {} has a file whose name leaves its folder", label(), kind, id);
    }
    record.files.emplace(files.bytes(0), FileRef{std::string(files.bytes(1)),
                                                 static_cast<std::uint64_t>(files.integer(2))});
  }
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
  if (!row.next()) throw Error("{}: damaged: task {} is missing", label(), id);
  return parse<Task>(kTask, row);
}

Candidate Bundle::candidate(std::int64_t number) const {
  sqlite::Rows row = database_.query("SELECT id, record FROM candidates WHERE id = ?", number);
  if (row.next()) return parse<Candidate>(kCandidate, row);
  const std::optional<std::int64_t> last = database_.integer("SELECT max(id) FROM candidates");
  throw Error("{}: no candidate {} ({})", label(), number,
              last ? fmt::format("it holds 1 to {}", *last) : "it holds none");
}

void Bundle::for_each_candidate(const std::function<void(const Candidate&)>& visit) const {
  for (std::int64_t last = 0;;) {
    std::vector<Candidate> page;
    {
      sqlite::Rows rows = database_.query(
          "SELECT id, record FROM candidates WHERE id > ? ORDER BY id LIMIT 500", last);
      while (rows.next()) page.push_back(parse<Candidate>(kCandidate, rows));
    }
    if (page.empty()) return;
    for (const Candidate& candidate : page) {
      if (candidate.number <= last) throw Error("{}: damaged: candidates out of order", label());
      last = candidate.number;
      visit(candidate);
    }
  }
}

std::string Bundle::read(const FileRef& file) const { return read_blob(database_, file); }

std::string Bundle::read(const Files& files, std::string_view name) const {
  const auto found = files.find(name);
  return found == files.end() ? "" : read(found->second);
}

void Bundle::transaction(const std::function<void()>& write) {
  database_.execute("BEGIN IMMEDIATE");
  try {
    write();
    database_.execute("COMMIT");
  } catch (...) {
    database_.roll_back();
    throw;
  }
}

FileRef Bundle::put_file(std::string_view bytes, const FileRef* similar) {
  return put_blob(database_, bytes, similar);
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

void Bundle::put_files(std::string_view kind, std::int64_t owner, const Files& files) {
  database_.execute("DELETE FROM files WHERE owner_kind = ? AND owner = ?", kind, owner);
  for (const auto& [name, file] : files) {
    database_.execute("INSERT INTO files VALUES (?, ?, ?, (SELECT id FROM blobs WHERE sha256 = ?))",
                      kind, owner, name, file.sha256);
  }
}

}  // namespace tvtriage
