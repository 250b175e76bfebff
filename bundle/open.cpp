// Bundle::open: detects the file's format, and explains why when it is not a bundle.
#include <fcntl.h>
#include <unistd.h>

#include <map>
#include "base/error.h"
#include "bundle/attempt_files.h"
#include "bundle/bundle.h"
#include "bundle/salvage.h"
#include "bundle/schema.h"
#include "bundle/zip_form.h"

namespace tvtriage {
namespace {

constexpr std::string_view kSqliteMagic("SQLite format 3\0", 16);
constexpr std::size_t kSqliteHeaderSize = 100;

std::uint64_t big_endian(std::string_view bytes) {
  std::uint64_t value = 0;
  for (const char byte : bytes) value = value << 8 | static_cast<unsigned char>(byte);
  return value;
}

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
                  : salvages               ? salvage_database(file, header)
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

// SQLite refuses a file that is shorter than its header says, so read a copy padded with zeros.
Bundle Bundle::salvage_database(const BundleFile& file, std::string_view header) {
  constexpr std::uint64_t kMaxLength = 64 * kKiB * kMiB;
  const TempDir scratch;
  const fs::path copy = scratch.path() / "copy";
  fs::copy_file(file.path, copy);
  fs::permissions(copy, fs::perms::owner_write, fs::perm_options::add);
  fs::resize_file(copy,
                  std::max(fs::file_size(copy), std::min(stated_length(file, header), kMaxLength)));
  try {
    Bundle damaged({copy, sqlite::Database::Access::kReadOnly, file.name});
    check_schema(damaged.database_);
    damaged.skips_unreadable_files_ = true;
    return salvage(damaged);
  } catch (const Damaged&) {
    throw Error("{}: cut off or damaged at its start, so nothing of it can be read; copy it again",
                file.name);
  }
}

Bundle Bundle::open_database(const BundleFile& file, std::string_view header) {
  if (!kSqliteMagic.starts_with(header.substr(0, kSqliteMagic.size()))) {
    throw Error("{}: not a tvtriage bundle (expected a .tvt from capture or a .zip from export)",
                file.name);
  }
  // A journal means that capture is writing, or was killed while it did. SQLite needs write
  // access to undo the half-written part.
  const bool has_journal = ::access((file.path.native() + "-journal").c_str(), F_OK) == 0;
  if (!has_journal && header == read_header(file.path)) check_length(file, header);
  using Access = sqlite::Database::Access;
  Bundle bundle({file.path, has_journal ? Access::kReadWrite : Access::kReadOnly, file.name});
  check_schema(bundle.database_);
  return bundle;
}

Bundle Bundle::resume(const fs::path& path) {
  if (unpacked_bundles().contains(path) || read_header(path).starts_with("PK"))
    throw Error(
        "{}: an export or an archive cannot be changed; `tvtriage merge` makes a .tvt of it",
        path.native());
  open_database({path, path}, read_header(path));
  if (::access(path.c_str(), W_OK) != 0) throw Error("{}: {}", path.native(), errno_text());
  return Bundle({path, sqlite::Database::Access::kReadWrite, path});
}

bool Bundle::is_database(const fs::path& path) {
  try {
    return read_header(path).starts_with(kSqliteMagic);
  } catch (const Error&) {
    return false;
  }
}

}  // namespace tvtriage
