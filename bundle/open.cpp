// Bundle::open: detects the file's format, and explains why when it is not a bundle.
#include <fcntl.h>
#include <unistd.h>

#include <map>
#include "base/error.h"
#include "bundle/attempt_files.h"
#include "bundle/bundle.h"
#include "bundle/carving.h"
#include "bundle/rollback_journal.h"
#include "bundle/salvage.h"
#include "bundle/schema.h"
#include "bundle/shared_file.h"
#include "bundle/zip_form.h"

namespace tvtriage {
namespace {

constexpr std::string_view kSqliteMagic("SQLite format 3\0", 16);

// The header gives the page size at byte 16 (1 stands for 65,536) and the page count at byte 28.
std::uint64_t stated_length(const BundleFile& file, std::string_view header) {
  if (header.size() < kSqliteHeaderSize)
    throw Error("{}: cut off after {} bytes; copy it again", file.name, header.size());
  const std::uint64_t page_size = big_endian(header.substr(16, 2));
  return (page_size == 1 ? 65536 : page_size) * big_endian(header.substr(28, 4));
}

void check_length(const BundleFile& file, std::string_view header) {
  const std::uint64_t expected = stated_length(file, header);
  if (const std::uint64_t actual = fs::file_size(file.path); actual < expected) {
    throw Damaged(file.name,
                  fmt::format("cut off after {} of {} bytes; copy it again", actual, expected));
  }
}

std::set<std::string>& paths_to_salvage() {
  static std::set<std::string> paths;
  return paths;
}

std::map<std::string, fs::path>& unpacked_bundles() {
  static std::map<std::string, fs::path> files;
  return files;
}

std::string read_header(const fs::path& path) {
  std::error_code failed;
  const fs::file_status status = fs::status(path, failed);
  if (failed) throw Error("{}: {}", path.native(), failed.message());
  if (!fs::is_regular_file(status)) {
    throw Error("{}: not a tvtriage bundle (it is {})", path.native(),
                fs::is_directory(status) ? "a folder" : "not a regular file");
  }
  std::string header(kSqliteHeaderSize, '\0');
  header.resize(read_fully(open_file(path, O_RDONLY).get(), header.data(), header.size()));
  if (header.empty()) throw Error("{}: the file is empty", path.native());
  return header;
}

}  // namespace

Bundle Bundle::open(const fs::path& path) {
  const auto unpacked = unpacked_bundles().find(path);
  const BundleFile file{unpacked == unpacked_bundles().end() ? path : unpacked->second, path};
  const std::string header = read_header(file.path);
  const bool salvages = paths_to_salvage().contains(path);
  Bundle bundle = header.starts_with("PK") ? read_zip(file, salvages)
                  : salvages               ? salvage(carve_database(file))
                                           : open_database(file, header);
  add_attempts_from_beside(bundle, path);
  return bundle;
}

void Bundle::read_from_now_on(const std::string& path, const fs::path& unpacked) {
  unpacked_bundles()[path] = unpacked;
}

bool Bundle::salvage_from_now_on(const std::string& path) {
  return paths_to_salvage().insert(path).second;
}

Bundle Bundle::open_database(const BundleFile& file, std::string_view header) {
  if (!kSqliteMagic.starts_with(header.substr(0, kSqliteMagic.size()))) {
    throw Error("{}: not a tvtriage bundle (expected a .tvt from capture or a .zip from export)",
                file.name);
  }
  // A transaction writes the header before the pages that it counts.
  const std::uint64_t length = fs::file_size(file.path);
  if (length < stated_length(file, header) && !has_journal(file.path) &&
      header == read_header(file.path))
    check_length(file, header);
  Bundle bundle(open_for_reading(file));
  check_schema(bundle.database_);
  return bundle;
}

void Bundle::require_changeable(const fs::path& path) {
  if (unpacked_bundles().contains(path) || read_header(path).starts_with("PK"))
    throw Error(
        "{}: an export or an archive cannot be changed; `tvtriage merge` makes a .tvt of it",
        path.native());
}

Bundle Bundle::resume(const fs::path& path, WriteLock::Pointer lock) {
  require_changeable(path);
  if (!lock) lock = WriteLock::take(path);
  undo_dead_transaction(*lock);
  check_length({path, path}, read_header(path));
  Fd file = open_file(path, O_RDONLY);
  Bundle bundle(open_for_writing(*lock, path));
  check_schema(bundle.database_);
  bundle.lock_ = std::move(lock);
  bundle.file_ = std::move(file);
  return bundle;
}

bool Bundle::is_database(const fs::path& path) {
  try {
    return read_header(path).starts_with(kSqliteMagic);
  } catch (const Error&) {
    return false;
  }
}

}  // namespace tvtriage
