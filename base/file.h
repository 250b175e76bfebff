#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include "base/signal_cleanup.h"

namespace tvtriage {

namespace fs = std::filesystem;

constexpr std::uint64_t kKiB = 1024;
constexpr std::uint64_t kMiB = 1024 * kKiB;

// Owns a file descriptor.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Fd& operator=(Fd&& other) noexcept;
  ~Fd() { close(); }

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }
  void close();

 private:
  int fd_ = -1;
};

// Every descriptor made here is closed on exec.
Fd open_file(const fs::path& path, int flags, int mode = 0666);
std::pair<Fd, Fd> make_socket_pair();
// The end to read from, then the end to write to.
std::pair<Fd, Fd> make_pipe();

// Reads until it has `size` bytes or the input ends. Returns the number of bytes read.
std::size_t read_fully(int fd, char* buffer, std::size_t size);
void write_fully(int fd, std::string_view bytes);

// Refuses a file of more than `limit` bytes.
std::string read_file(const fs::path& path, std::uint64_t limit);
// Of a file over `limit` bytes, keeps both ends and marks the gap.
std::string read_file_ends(const fs::path& path, std::size_t limit);
void write_file(const fs::path& path, std::string_view bytes);

// At most `size` bytes from `offset`.
std::string read_at(const Fd& file, std::uint64_t offset, std::size_t size);
// Appends all of `from` after `offset` to `to`. Calls `on_progress` now and then.
void copy_bytes(const Fd& from, const Fd& to, std::uint64_t offset = 0,
                const std::function<void()>& on_progress = {});
// Whether `path` leads to the very file that is open.
bool is_same_file(const fs::path& path, const Fd& file);
// Waits until the file's bytes are on the disk.
void sync_file(const fs::path& path);

// `name-2.ext` for 2, and so on; `wanted` itself for 1.
fs::path numbered_name(const fs::path& wanted, int number);
// Creates `wanted`, or the first of `name-2.ext`, `name-3.ext`... that does not exist.
fs::path create_at_free_name(const fs::path& wanted);

// $TMPDIR if it is a usable folder, else /tmp.
fs::path temporary_root();

// A private folder, removed with its contents, also if a signal ends the program.
class TempDir {
 public:
  explicit TempDir(const fs::path& parent = temporary_root());
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir();

  const fs::path& path() const { return path_; }
  // Returns the path and gives up ownership, so the folder is not removed.
  fs::path release() {
    cleanup_.reset();
    return std::exchange(path_, {});
  }

 private:
  fs::path path_;
  std::optional<RemovedOnSignal> cleanup_;
};

}  // namespace tvtriage
