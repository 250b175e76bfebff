#pragma once

#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <string>

#include "base/file.h"

namespace tvtriage {

// Only the holder of a file's WriteLock may create, change or replace that file, or touch its
// SQLite journal.
//
// The lock of run.tvt is the folder .run.tvt.lock, with one subfolder whose name says who holds it.
// It needs only an atomic rename, since clusters' file systems often have no POSIX locks, or have
// ones that other machines do not see. A holder on this machine is gone when its process is. One on
// another machine is gone when it has not touched its subfolder for a minute.
class WriteLock {
 public:
  enum class Purpose {
    kChange,      // ends soon, so others wait for it
    kCapture,     // lasts as long as a run
    kBackground,  // capture, after the user's `tvtriage capture` has gone
  };
  struct Holder {
    Purpose purpose = Purpose::kChange;
    int process = 0;
    std::string host;
    bool is_here = false;

    std::string description() const;
  };
  using Pointer = std::shared_ptr<WriteLock>;

  // Null if another holds it. Both throw Error if the file's folder cannot be written.
  static Pointer try_take(const fs::path& file, Purpose purpose = Purpose::kChange);
  // Waits for another's change, and calls `on_wait` once if that takes long. Throws Error if a
  // capture holds it.
  static Pointer take(const fs::path& file, Purpose purpose = Purpose::kChange,
                      const std::function<void(std::string_view)>& on_wait = {});
  static std::optional<Holder> holder_of(const fs::path& file);
  // Tells the holder that a reader is copying the file, and would like it to stand still.
  static void ask_for_pause(const fs::path& file);

  WriteLock(const WriteLock&) = delete;
  WriteLock& operator=(const WriteLock&) = delete;
  ~WriteLock();

  // With links resolved.
  const fs::path& file() const { return file_; }
  // For drafts, on the file's own disk. The next holder removes it if this one is killed.
  const fs::path& scratch() const { return own_folder_; }
  // False after another machine has given up on a suspended holder, or the folder was removed.
  bool is_held() const;
  void require_held() const;
  // Whether a reader has asked since the last call.
  bool is_pause_wanted() const;
  // Puts a draft in the file's place, with the file's permissions.
  void replace_with(const fs::path& draft) const;

 private:
  WriteLock(fs::path file, fs::path own_folder);

  fs::path file_;
  fs::path own_folder_;
  RemovedOnSignal own_cleanup_;
  RemovedOnSignal lock_cleanup_;
  std::promise<void> released_;
  std::future<void> heartbeat_;
};

}  // namespace tvtriage
