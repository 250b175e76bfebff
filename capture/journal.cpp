#include "capture/journal.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/host.h"

namespace tvtriage {

Journal::Journal(const fs::path& path)
    : path_(path), file_(open_file(path, O_RDWR | O_CREAT, 0600)) {}

std::uint64_t Journal::size() const {
  struct stat status {};
  return ::fstat(file_.get(), &status) == 0 ? status.st_size : 0;
}

std::string Journal::read_lines(std::uint64_t offset, bool writers_gone) const {
  std::string text;
  ::lseek(file_.get(), static_cast<off_t>(offset), SEEK_SET);
  while (text.size() < kMaxLine) {
    const std::size_t had = text.size();
    text.resize(had + kMiB);
    const std::size_t count = read_fully(file_.get(), &text[had], kMiB);
    text.resize(had + count);
    if (count < kMiB && writers_gone) break;
    const std::size_t last = std::string_view(text).substr(had).rfind('\n');
    if (last != std::string_view::npos) return text.erase(had + last + 1);
    if (count < kMiB) return "";
  }
  return text;
}

bool Journal::restore(std::uint64_t offset, const fs::path& stray) {
  const bool has_stray = fs::is_regular_file(fs::symlink_status(stray));
  if (is_same_file(path_, file_) && !has_stray) return false;
  // A hole stands for what was read, so that offsets stay valid.
  const fs::path draft = path_.native() + ".new";
  const Fd restored = open_file(draft, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND, 0600);
  fs::resize_file(draft, offset);
  copy_bytes(file_, restored, offset);
  if (fs::exists(path_) && !is_same_file(path_, file_))
    copy_bytes(open_file(path_, O_RDONLY), restored);
  if (has_stray) copy_bytes(open_file(stray, O_RDONLY), restored);
  fs::rename(draft, path_);
  file_ = open_file(path_, O_RDWR);
  return true;
}

void Journal::release(std::uint64_t offset) const { free_start_of_file(file_, offset); }

}  // namespace tvtriage
