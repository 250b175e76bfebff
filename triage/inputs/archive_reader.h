#pragma once

#include <optional>
#include <string>

#include "bundle/zip_archive.h"
#include "triage/logs/byte_source.h"

namespace tvtriage {

enum class Container { kNone, kDatabase, kZip, kTar };

// What the bytes hold once they are decompressed. Consumes none of them.
Container container_of(ByteSource& bytes);

// Reads the regular files of any zip or tar, as far as it is intact.
class ArchiveReader {
 public:
  explicit ArchiveReader(fs::path path);

  // The next file's path, with no "." or ".." in it.
  std::optional<std::string> next();
  // 0 at the end of the current file.
  std::size_t read(char* buffer, std::size_t size);
  // Why some of the archive could not be read; empty if all could.
  const std::string& problem() const { return problem_; }

 private:
  void open(int (*support_zip)(archive*));
  void note_problem();

  fs::path path_;
  bool is_at_start_ = true;
  std::unique_ptr<archive, ArchiveCloser> archive_;
  std::string problem_;
};

}  // namespace tvtriage
