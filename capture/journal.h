#pragma once

#include <cstdint>
#include <string>

#include "base/file.h"

namespace tvtriage {

// The reading end of a file to which many processes append lines.
class Journal {
 public:
  // A longer line comes in pieces.
  static constexpr std::size_t kMaxLine = 32 * kMiB;

  explicit Journal(const fs::path& path);

  std::uint64_t size() const;
  // Reads about a megabyte of whole lines from `offset`. An unterminated last line is included only
  // if `writers_gone`.
  std::string read_lines(std::uint64_t offset, bool writers_gone) const;
  // Puts the file back at its path if it was removed, with all that comes after `offset`. Adds
  // what writers have put into `stray`, or a new file at its path, meanwhile. False if it was in
  // place.
  bool restore(std::uint64_t offset, const fs::path& stray);
  // Frees the disk space before `offset`, where the system can.
  void release(std::uint64_t offset) const;

 private:
  fs::path path_;
  Fd file_;
};

}  // namespace tvtriage
