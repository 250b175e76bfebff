#include "base/file.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include <sys/stat.h>
#include "base/error.h"

namespace tvtriage {
namespace {

std::string read_up_to(const Fd& fd, std::size_t size) {
  std::string bytes(size, '\0');
  bytes.resize(read_fully(fd.get(), bytes.data(), size));
  return bytes;
}

}  // namespace

Fd& Fd::operator=(Fd&& other) noexcept {
  if (this != &other) {
    close();
    fd_ = std::exchange(other.fd_, -1);
  }
  return *this;
}

void Fd::close() {
  if (fd_ >= 0) ::close(std::exchange(fd_, -1));
}

Fd open_file(const fs::path& path, int flags, int mode) {
  Fd fd(::open(path.c_str(), flags | O_CLOEXEC, mode));
  if (!fd) throw Error("{}: {}", path.native(), errno_text());
  return fd;
}

std::pair<Fd, Fd> make_socket_pair() {
  std::array<int, 2> ends{};
#ifdef SOCK_CLOEXEC  // set atomically, or another thread's child could inherit a socket
  constexpr int kType = SOCK_STREAM | SOCK_CLOEXEC;
#else
  constexpr int kType = SOCK_STREAM;
#endif
  if (::socketpair(AF_UNIX, kType, 0, ends.data()) != 0) {
    throw Error("cannot make a socket pair: {}", errno_text());
  }
  for (const int end : ends) ::fcntl(end, F_SETFD, FD_CLOEXEC);
  return {Fd(ends[0]), Fd(ends[1])};
}

std::pair<Fd, Fd> make_pipe() {
  std::array<int, 2> ends{};
  if (::pipe(ends.data()) != 0) throw Error("cannot make a pipe: {}", errno_text());
  for (const int end : ends) ::fcntl(end, F_SETFD, FD_CLOEXEC);
  return {Fd(ends[0]), Fd(ends[1])};
}

std::size_t read_fully(int fd, char* buffer, std::size_t size) {
  std::size_t done = 0;
  while (done < size) {
    const ssize_t count = ::read(fd, buffer + done, size - done);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) throw Error("cannot read: {}", errno_text());
    if (count > 0) done += static_cast<std::size_t>(count);
  }
  return done;
}

void write_fully(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(fd, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) throw Error("cannot write: {}", errno_text());
    if (count > 0) bytes.remove_prefix(static_cast<std::size_t>(count));
  }
}

std::string read_file(const fs::path& path, std::uint64_t limit) {
  const Fd fd = open_file(path, O_RDONLY);
  // Read to the end, not to the size: files under /proc report none.
  std::string bytes;
  std::array<char, 64 * kKiB> chunk;
  while (const std::size_t count = read_fully(fd.get(), chunk.data(), chunk.size())) {
    bytes.append(chunk.data(), count);
    if (bytes.size() > limit) throw Error("{}: over the limit of {} bytes", path.native(), limit);
  }
  return bytes;
}

std::string read_file_ends(const fs::path& path, std::size_t limit) {
  const Fd fd = open_file(path, O_RDONLY);
  const std::uintmax_t size = fs::file_size(path);
  if (size <= limit) return read_up_to(fd, size);
  const std::size_t half = limit / 2;
  const std::string head = read_up_to(fd, half);
  ::lseek(fd.get(), static_cast<off_t>(size - half), SEEK_SET);
  return fmt::format("{}\n[{} bytes left out]\n{}", head, size - 2 * half, read_up_to(fd, half));
}

void write_file(const fs::path& path, std::string_view bytes) {
  write_fully(open_file(path, O_WRONLY | O_CREAT | O_TRUNC).get(), bytes);
}

std::string read_at(const Fd& file, std::uint64_t offset, std::size_t size) {
  ::lseek(file.get(), static_cast<off_t>(offset), SEEK_SET);
  return read_up_to(file, size);
}

void copy_bytes(const Fd& from, const Fd& to, std::uint64_t offset,
                const std::function<void()>& on_progress) {
  for (std::string piece; !(piece = read_at(from, offset, kMiB)).empty(); offset += piece.size()) {
    write_fully(to.get(), piece);
    if (on_progress) on_progress();
  }
}

bool is_same_file(const fs::path& path, const Fd& file) {
  struct stat named {};
  struct stat held {};
  return ::stat(path.c_str(), &named) == 0 && ::fstat(file.get(), &held) == 0 &&
         named.st_dev == held.st_dev && named.st_ino == held.st_ino;
}

void sync_file(const fs::path& path) {
  if (::fsync(open_file(path, O_RDWR).get()) != 0 && errno != EINVAL)
    throw Error("{}: {}", path.native(), errno_text());
}

fs::path numbered_name(const fs::path& wanted, int number) {
  if (!wanted.has_filename()) throw Error("{}: not a file name", wanted.native());
  if (number == 1) return wanted;
  return fs::path(wanted).replace_filename(
      fmt::format("{}-{}{}", wanted.stem().native(), number, wanted.extension().native()));
}

fs::path create_at_free_name(const fs::path& wanted) {
  for (int number = 1;; ++number) {
    fs::path path = numbered_name(wanted, number);
    if (Fd(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666))) return path;
    if (errno != EEXIST) throw Error("{}: {}", path.native(), errno_text());
  }
}

fs::path temporary_root() {
  std::error_code failed;
  const fs::path root = fs::temp_directory_path(failed);
  return failed || ::access(root.c_str(), W_OK) != 0 ? "/tmp" : fs::absolute(root);
}

TempDir::TempDir(const fs::path& parent) {
  std::string name = parent / "tvtriage-XXXXXX";
  if (::mkdtemp(name.data()) == nullptr) {
    throw Error("cannot make a folder in {}: {}", parent.native(), errno_text());
  }
  path_ = name;
  cleanup_.emplace(name);
}

TempDir::~TempDir() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace tvtriage
