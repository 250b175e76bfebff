#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/file.h"
#include "bundle/bundle_file.h"

struct archive;

// libarchive, limited to zip files with regular members.
namespace tvtriage {

struct ArchiveCloser {
  void operator()(archive* handle) const;
};

class ZipWriter {
 public:
  // Every member gets the time `modified`, so the same contents give the same bytes.
  ZipWriter(const fs::path& path, std::int64_t modified);

  void add(const std::string& name, std::string_view bytes);
  void finish();

 private:
  void check(bool ok) const;

  fs::path path_;
  std::int64_t modified_;
  std::unique_ptr<archive, ArchiveCloser> archive_;
};

class ZipReader {
 public:
  // Throws Damaged if the zip has lost its index. With `may_lack_index`, reads it sequentially
  // instead.
  ZipReader(BundleFile file, bool may_lack_index);

  // The name of the next regular file. Refuses links, and names that leave the folder.
  std::optional<std::string> next();
  // The current member. Refuses one that unpacks to more than `limit` bytes.
  std::string read(std::uint64_t limit);

 private:
  bool open(int (*support_format)(archive*));
  [[noreturn]] void fail() const;

  BundleFile file_;
  std::string name_;
  std::uint64_t members_ = 0;
  std::unique_ptr<archive, ArchiveCloser> archive_;
};

}  // namespace tvtriage
