#pragma once

#include <functional>
#include <string_view>

#include "bundle/bundle.h"

namespace tvtriage {

// The bundle that a capture writes, at the wanted path or the nearest usable one.
class OutputBundle {
 public:
  using Notify = std::function<void(std::string_view)>;

  OutputBundle(fs::path wanted, Notify notify);

  const fs::path& path() const { return path_; }
  Bundle& bundle() { return bundle_; }

  // Scripts often empty their output folder first. Call between transactions. True if it did.
  bool restore_if_removed();

 private:
  fs::path create() const;
  fs::path claim_path() const;

  fs::path wanted_;
  Notify notify_;
  fs::path path_;
  Fd file_;  // keeps the contents if the name is removed
  Bundle bundle_;
};

}  // namespace tvtriage
