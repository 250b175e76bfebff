#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"
#include "bundle/records.h"
#include "bundle/sqlite.h"

// The contents of files, stored once per SHA-256 as a zstd frame. A task's candidates are nearly
// alike, so a frame may be compressed against another blob, its `base`. A base has no base.
namespace tvtriage {

constexpr std::uint64_t kMaxFileSize = 512 * kMiB;

// Keeps the last few bases unpacked.
class BlobStore {
 public:
  // `similar`, if given, is a stored file that these bytes are likely to resemble.
  FileRef put(sqlite::Database& database, std::string_view bytes, const FileRef* similar);
  // Throws Error unless the bytes have the recorded size and hash.
  std::string read(const sqlite::Database& database, const FileRef& file);
  // Saves the next few reads a search by hash.
  void note_row(const FileRef& file, std::int64_t id);
  // Call when rows may have gone, since their ids are used again.
  void forget_bases() {
    bases_.clear();
    rows_.clear();
  }

 private:
  const std::string& base(const sqlite::Database& database, std::int64_t id);

  std::map<std::int64_t, std::string> bases_;
  std::vector<std::pair<std::string, std::int64_t>> rows_;
  std::uint64_t suspect_bytes_ = 0;
};

}  // namespace tvtriage
