#include "capture/output_copy.h"

#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

#include "base/deadline.h"
#include "base/error.h"

namespace tvtriage {
namespace {

bool streams_are_one() {
  struct stat output {};
  struct stat error {};
  return ::fstat(STDOUT_FILENO, &output) == 0 && ::fstat(STDERR_FILENO, &error) == 0 &&
         output.st_dev == error.st_dev && output.st_ino == error.st_ino;
}

}  // namespace

OutputCopy::OutputCopy(const Spool& spool) : sink_(spool, "output") {
  pipes_.push_back(make_pipe());
  if (!streams_are_one()) pipes_.push_back(make_pipe());
  descriptors_ = {{STDOUT_FILENO, pipes_.front().second.get()},
                  {STDERR_FILENO, pipes_.back().second.get()}};
  thread_ = std::thread([this] { pump(); });
}

OutputCopy::~OutputCopy() {
  ended_ = true;
  thread_.join();
}

void OutputCopy::pump() {
  std::vector<pollfd> readers;
  readers.reserve(pipes_.size());
  for (const auto& [reader, writer] : pipes_)
    readers.push_back({.fd = reader.get(), .events = POLLIN});
  std::array<char, 64 * kKiB> buffer{};
  // A process that the command left behind may never stop writing.
  for (Deadline after_end(1); !after_end.passed();) {
    const bool had_ended = ended_;
    if (::poll(readers.data(), readers.size(), 50) <= 0 && had_ended) break;
    for (std::size_t index = 0; index < readers.size(); ++index) {
      if (readers[index].revents == 0) continue;
      const ssize_t count = ::read(readers[index].fd, buffer.data(), buffer.size());
      const std::string_view bytes(buffer.data(), std::max<ssize_t>(count, 0));
      sink_.add(bytes);
      try {
        write_fully(STDOUT_FILENO + static_cast<int>(index), bytes);
      } catch (const Error&) {  // its reader has gone; the log still has it
      }
    }
    if (!had_ended) after_end = Deadline(1);
  }
  sink_.end_line();
}

}  // namespace tvtriage
