#include "triage/inputs/archive_reader.h"

#include <archive.h>
#include <archive_entry.h>

#include <algorithm>

#include "base/text.h"
#include "triage/logs/decompression.h"

namespace tvtriage {

Container container_of(ByteSource& bytes) {
  constexpr std::size_t kTarMagicOffset = 257;
  constexpr std::size_t kHeaderSize = 512;
  constexpr std::size_t kLargestBlock = kMiB;  // bzip2 gives nothing until it has a whole block
  bool damaged = false;
  const Source start = decompressed(
      source_of_memory(bytes.peek(is_compressed(bytes) ? kLargestBlock : kHeaderSize)), damaged);
  const std::string_view header = start->peek(kHeaderSize);
  if (header.starts_with("SQLite format 3")) return Container::kDatabase;
  if (header.starts_with("PK\3\4") || header.starts_with("PK\5\6")) return Container::kZip;
  const bool is_tar = header.size() == kHeaderSize && contains(header, {"\0", 1}) &&
                      header.substr(kTarMagicOffset).starts_with("ustar");
  return is_tar ? Container::kTar : Container::kNone;
}

ArchiveReader::ArchiveReader(fs::path path) : path_(std::move(path)) {
  open(archive_read_support_format_zip);
}

void ArchiveReader::open(int (*support_zip)(archive*)) {
  archive_.reset(archive_read_new());
  support_zip(archive_.get());
  archive_read_support_format_tar(archive_.get());
  if (archive_read_open_filename(archive_.get(), path_.c_str(), 64 * kKiB) != ARCHIVE_OK) {
    note_problem();
    archive_.reset();
  }
}

void ArchiveReader::note_problem() {
  const char* text = archive_error_string(archive_.get());
  if (problem_.empty()) problem_ = trim(text == nullptr ? "it is damaged" : text);
}

std::optional<std::string> ArchiveReader::next() {
  for (archive_entry* entry = nullptr; archive_;) {
    const int result = archive_read_next_header(archive_.get(), &entry);
    // A zip's index is read with its first member. If it is spoilt, the members may still be sound.
    if (std::exchange(is_at_start_, false) && result < ARCHIVE_WARN) {
      open(archive_read_support_format_zip_streamable);
      continue;
    }
    if (result < ARCHIVE_WARN) note_problem();
    if (result == ARCHIVE_EOF || result < ARCHIVE_WARN) break;
    if (archive_entry_filetype(entry) != AE_IFREG || archive_entry_hardlink(entry) != nullptr)
      continue;
    const char* given = archive_entry_pathname(entry);
    std::string name = given == nullptr ? "unnamed" : given;
    std::replace(name.begin(), name.end(), '\\', '/');
    return ("/" / fs::path(name)).lexically_normal().relative_path();
  }
  return std::nullopt;
}

std::size_t ArchiveReader::read(char* buffer, std::size_t size) {
  const la_ssize_t count = archive_read_data(archive_.get(), buffer, size);
  if (count < 0) note_problem();
  return static_cast<std::size_t>(std::max<la_ssize_t>(count, 0));
}

}  // namespace tvtriage
