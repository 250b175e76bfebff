#pragma once

#include <functional>
#include <optional>

#include "bundle/bundle.h"

namespace tvtriage {

// The bundle that a capture writes, with its lock.
class OutputBundle {
 public:
  using Notify = std::function<void(std::string_view)>;

  // A new one: at the wanted path, or else a free name or a temporary one.
  OutputBundle(fs::path wanted, Notify notify,
               WriteLock::Purpose purpose = WriteLock::Purpose::kCapture);
  // One that an earlier process began.
  explicit OutputBundle(const WriteLock::Pointer& lock);

  const fs::path& path() const { return path_; }
  Bundle& bundle() { return *bundle_; }
  bool is_pause_wanted() const { return lock_->is_pause_wanted(); }
  // Takes the lock again if it was lost, and writes the bundle anew if its file was removed, as
  // when a script empties its output folder. Call between transactions. True if it did either.
  bool restore();

 private:
  void claim_free_name(const fs::path& wanted);
  void write_at_free_name(const std::function<void(const fs::path& draft)>& write);

  fs::path wanted_;
  Notify notify_;
  WriteLock::Purpose purpose_;
  fs::path path_;
  WriteLock::Pointer lock_;
  std::optional<Bundle> bundle_;
};

}  // namespace tvtriage
