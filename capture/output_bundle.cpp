#include "capture/output_bundle.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/error.h"

namespace tvtriage {
namespace {

bool names_file(const fs::path& path, const Fd& file) {
  struct stat named {};
  struct stat held {};
  return ::stat(path.c_str(), &named) == 0 && ::fstat(file.get(), &held) == 0 &&
         named.st_dev == held.st_dev && named.st_ino == held.st_ino;
}

std::string empty_bundle() {
  const TempDir aside;
  const fs::path path = create_at_free_name(aside.path() / "run.tvt");
  Bundle::create(path);
  return read_file(path, kMiB);
}

}  // namespace

OutputBundle::OutputBundle(fs::path wanted, Notify notify)
    : wanted_(std::move(wanted)),
      notify_(std::move(notify)),
      path_(create()),
      file_(open_file(path_, O_RDONLY)),
      bundle_(Bundle::resume(path_)) {}

// Writes a prepared empty bundle in one go, so that a kill cannot leave a half-built database.
fs::path OutputBundle::create() const {
  const std::string bytes = empty_bundle();
  fs::path path = claim_path();
  try {
    write_file(path, bytes);
  } catch (const Error&) {
    std::error_code ignored;
    fs::remove(path, ignored);
    throw;
  }
  return path;
}

fs::path OutputBundle::claim_path() const {
  try {
    fs::path path = create_at_free_name(wanted_);
    if (path != wanted_)
      notify_(fmt::format("{} exists; writing {}", wanted_.native(), path.native()));
    return path;
  } catch (const Error& error) {
    fs::path path = create_at_free_name(temporary_root() / "run.tvt");
    notify_(fmt::format("{}; writing {}", error.what(), path.native()));
    return path;
  }
}

bool OutputBundle::restore_if_removed() {
  if (names_file(path_, file_)) return false;
  notify_(fmt::format("{} was removed or moved; writing it again", path_.native()));
  path_ = claim_path();
  {
    const Fd copy = open_file(path_, O_WRONLY);
    std::string piece(kMiB, '\0');
    while (const std::size_t count = read_fully(file_.get(), piece.data(), piece.size())) {
      write_fully(copy.get(), {piece.data(), count});
    }
  }
  file_ = open_file(path_, O_RDONLY);
  bundle_ = Bundle::resume(path_);
  return true;
}

}  // namespace tvtriage
