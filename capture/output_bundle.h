#pragma once

#include <functional>
#include <string_view>

#include "bundle/bundle.h"

namespace tvtriage {

// The bundle that a capture writes: at the wanted path, or else a free name or a temporary one.
class OutputBundle {
 public:
  using Notify = std::function<void(std::string_view)>;

  OutputBundle(fs::path wanted, Notify notify);

  const fs::path& path() const { return path_; }
  Bundle& bundle() { return bundle_; }

  // Rewrites the bundle if its file was removed, as when a script empties its output folder. Call
  // between transactions. True if it was rewritten.
  bool restore_if_removed();

 private:
  fs::path create() const;
  fs::path claim_path() const;

  fs::path wanted_;
  Notify notify_;
  fs::path path_;
  Fd file_;  // held open so that the contents survive deletion
  Bundle bundle_;
};

}  // namespace tvtriage
