#include "bundle/zip_archive.h"

#include <archive.h>
#include <archive_entry.h>

#include <array>
#include <cstdlib>
#include <ctime>

#include <algorithm>
#include "base/text.h"
#include "bundle/damage.h"

namespace tvtriage {
namespace {

constexpr std::uint64_t kMaxMembers = 5'000'000;

std::string reason(archive* handle) {
  const char* text = archive_error_string(handle);
  return std::string(trim(text == nullptr ? "unknown error" : text));
}

}  // namespace

void ArchiveCloser::operator()(archive* handle) const { archive_free(handle); }

ZipWriter::ZipWriter(const fs::path& path, std::int64_t modified)
    : path_(path), modified_(modified), archive_(archive_write_new()) {
  // libarchive writes local time, which would make the bytes depend on the zone.
  ::setenv("TZ", "UTC", 1);
  ::tzset();
  check(archive_write_set_format_zip(archive_.get()) == ARCHIVE_OK);
  check(archive_write_open_filename(archive_.get(), path.c_str()) == ARCHIVE_OK);
}

void ZipWriter::add(const std::string& name, std::string_view bytes) {
  begin(name, bytes.size());
  write(bytes);
}

void ZipWriter::begin(const std::string& name, std::uint64_t size) {
  const std::unique_ptr<archive_entry, decltype(&archive_entry_free)> entry(archive_entry_new(),
                                                                            archive_entry_free);
  archive_entry_set_pathname(entry.get(), name.c_str());
  archive_entry_set_mode(entry.get(), AE_IFREG | 0644);
  archive_entry_set_size(entry.get(), static_cast<la_int64_t>(size));
  archive_entry_set_mtime(entry.get(), modified_, 0);
  check(archive_write_header(archive_.get(), entry.get()) >= ARCHIVE_WARN);
}

void ZipWriter::write(std::string_view bytes) {
  check(bytes.empty() || archive_write_data(archive_.get(), bytes.data(), bytes.size()) ==
                             static_cast<la_ssize_t>(bytes.size()));
}

void ZipWriter::finish() { check(archive_write_close(archive_.get()) == ARCHIVE_OK); }

void ZipWriter::check(bool ok) const {
  if (ok) return;
  const int code = archive_errno(archive_.get());
  throw Error("{}: {}", path_.native(), code > 0 ? errno_text(code) : reason(archive_.get()));
}

ZipReader::ZipReader(BundleFile file, bool may_lack_index) : file_(std::move(file)) {
  // The seekable reader starts from the index at the end, and so notices a cut-off file.
  bool has_index = open(archive_read_support_format_zip_seekable);
  if (has_index && may_lack_index) {
    // The index is parsed only with the first header.
    archive_entry* entry = nullptr;
    has_index = archive_read_next_header(archive_.get(), &entry) >= ARCHIVE_WARN &&
                open(archive_read_support_format_zip_seekable);
  }
  if (has_index) return;
  if (may_lack_index && open(archive_read_support_format_zip_streamable)) return;
  throw Damaged(file_.name, "cut off or damaged: the zip has no index; copy it again");
}

bool ZipReader::open(int (*support_format)(archive*)) {
  archive_.reset(archive_read_new());
  support_format(archive_.get());
  return archive_read_open_filename(archive_.get(), file_.path.c_str(), 64 * kKiB) == ARCHIVE_OK;
}

std::optional<std::string> ZipReader::next() {
  for (archive_entry* entry = nullptr;;) {
    const int result = archive_read_next_header(archive_.get(), &entry);
    if (result == ARCHIVE_EOF) return std::nullopt;
    if (result < ARCHIVE_WARN) fail();
    if (++members_ > kMaxMembers) {
      throw Error("{}: refused: over {} members", file_.name, kMaxMembers);
    }
    const char* name = archive_entry_pathname(entry);
    if (name == nullptr || archive_entry_filetype(entry) == AE_IFDIR) continue;
    name_ = name;
    unpacked_ = 0;
    std::replace(name_.begin(), name_.end(), '\\', '/');  // as some Windows tools write them
    if (archive_entry_filetype(entry) != AE_IFREG)
      throw Error("{}: refused: {} is a link or a device, not a file", file_.name, clip(name_, 80));
    if (name_.starts_with('/') || contains("/" + name_ + "/", "/../"))
      throw Error("{}: refused: the name '{}' leaves its folder", file_.name, clip(name_, 80));
    return name_;
  }
}

std::size_t ZipReader::read(char* buffer, std::size_t size, std::uint64_t limit) {
  const la_ssize_t count = archive_read_data(archive_.get(), buffer, size);
  if (count < 0) fail();
  if ((unpacked_ += count) > limit)
    throw Error("{}: refused: {} unpacks to over {} bytes", file_.name, name_, limit);
  return count;
}

std::string ZipReader::read(std::uint64_t limit) {
  std::string bytes;
  std::array<char, 64 * kKiB> chunk;
  while (const std::size_t count = read(chunk.data(), chunk.size(), limit))
    bytes.append(chunk.data(), count);
  return bytes;
}

void ZipReader::fail() const {
  throw Damaged(file_.name, "cut off or damaged: " + reason(archive_.get()));
}

}  // namespace tvtriage
