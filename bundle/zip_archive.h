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
  // The same in pieces, which must add up to `size`.
  void begin(const std::string& name, std::uint64_t size);
  void write(std::string_view bytes);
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
  // The same in pieces. Gives 0 at its end.
  std::size_t read(char* buffer, std::size_t size, std::uint64_t limit);

 private:
  bool open(int (*support_format)(archive*));
  [[noreturn]] void fail() const;

  BundleFile file_;
  std::string name_;
  std::uint64_t members_ = 0;
  std::uint64_t unpacked_ = 0;  // of the current member
  std::unique_ptr<archive, ArchiveCloser> archive_;
};

}  // namespace tvtriage
