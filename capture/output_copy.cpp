#include "capture/output_copy.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>

#include "base/process.h"

namespace tvtriage {
namespace {

bool streams_are_one() {
  struct stat output {};
  struct stat error {};
  return ::fstat(STDOUT_FILENO, &output) == 0 && ::fstat(STDERR_FILENO, &error) == 0 &&
         output.st_dev == error.st_dev && output.st_ino == error.st_ino;
}

// A pseudo-terminal if `stream` is a terminal, else a pipe, so that the command's buffering is
// unchanged.
std::pair<Fd, Fd> open_channel(int stream) {
  Fd master(::isatty(stream) == 1 ? ::posix_openpt(O_RDWR | O_NOCTTY) : -1);
  if (!master || ::grantpt(master.get()) != 0 || ::unlockpt(master.get()) != 0) return make_pipe();
  ::fcntl(master.get(), F_SETFD, FD_CLOEXEC);
  Fd slave = open_file(::ptsname(master.get()), O_RDWR | O_NOCTTY);
  termios settings{};
  ::tcgetattr(slave.get(), &settings);
  ::cfmakeraw(&settings);
  ::tcsetattr(slave.get(), TCSANOW, &settings);
  return {std::move(master), std::move(slave)};
}

}  // namespace

OutputCopy::OutputCopy(const Spool& spool) : sink_(spool, "output") {
  auto [reader, writer] = make_pipe();
  copies_ = std::move(reader);
  const int output = start_tee(STDOUT_FILENO, writer);
  descriptors_ = {{STDOUT_FILENO, output},
                  {STDERR_FILENO, streams_are_one() ? output : start_tee(STDERR_FILENO, writer)}};
  thread_ = std::thread([this] { pump(); });
}

OutputCopy::~OutputCopy() {
  inlets_.clear();
  ended_ = true;
  thread_.join();
}

// The tee is shielded from Ctrl-C and from closed outputs; it exits only when its input ends.
int OutputCopy::start_tee(int stream, const Fd& copy) {
  auto [reader, writer] = open_channel(stream);
  const Fd nothing = open_file("/dev/null", O_WRONLY);
  spawn({.words = {"tee", "/dev/fd/3"},
         .descriptors = {{0, reader.get()}, {1, stream}, {2, nothing.get()}, {3, copy.get()}},
         .before_exec = [] {
           ::setsid();
           std::signal(SIGPIPE, SIG_IGN);
           sigset_t none;
           sigemptyset(&none);
           ::sigprocmask(SIG_SETMASK, &none, nullptr);
         }});
  return inlets_.emplace_back(std::move(writer)).get();
}

void OutputCopy::pump() {
  pollfd copies{.fd = copies_.get(), .events = POLLIN};
  std::array<char, 64 * kKiB> buffer{};
  // A process that the command left behind may never close its output.
  for (Deadline after_end(1); !after_end.passed();) {
    if (::poll(&copies, 1, 50) > 0) {
      const ssize_t count = ::read(copies.fd, buffer.data(), buffer.size());
      if (count <= 0) break;
      sink_.add({buffer.data(), static_cast<std::size_t>(count)});
    }
    if (!ended_) after_end = Deadline(1);
  }
  sink_.end_line();
  copies_.close();
}

}  // namespace tvtriage
