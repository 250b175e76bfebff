#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <unordered_map>
#include "base/file.h"
#include "bundle/records.h"
#include "bundle/sqlite.h"

// File contents are stored once per SHA-256, as a zstd frame. A task's candidates are very similar,
// so a frame may be compressed against another blob, its `base`. Bases are never chained.
namespace tvtriage {

constexpr std::uint64_t kMaxFileSize = 512 * kMiB;

// Reads and writes blobs, and caches the last few decompressed bases.
class BlobStore {
 public:
  // `similar`, if given, is a stored file that these bytes are likely to resemble.
  FileRef put(sqlite::Database& database, std::string_view bytes, const FileRef* similar);
  // Throws Error unless the bytes have the recorded size and hash.
  std::string read(const sqlite::Database& database, const FileRef& file);
  // Remembers the file's row id, so that a `read` soon after need not search by hash.
  void note_row(const FileRef& file, std::int64_t id);
  // Clears the caches. Call when rows may have been deleted, because SQLite reuses their ids.
  void forget_bases() {
    bases_.clear();
    rows_.clear();
  }

 private:
  const std::string& base(const sqlite::Database& database, std::int64_t id);

  std::map<std::int64_t, std::string> bases_;
  std::unordered_map<std::string, std::int64_t> rows_;
  std::uint64_t suspect_bytes_ = 0;
};

}  // namespace tvtriage
