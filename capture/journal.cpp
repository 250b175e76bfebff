#include "capture/journal.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/host.h"

namespace tvtriage {

Journal::Journal(const fs::path& path) : file_(open_file(path, O_RDWR)) {}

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

void Journal::release(std::uint64_t offset) const { free_start_of_file(file_, offset); }

}  // namespace tvtriage
