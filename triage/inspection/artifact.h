#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"
#include "triage/inspection/kernel.h"
#include "triage/inspection/object_file.h"

namespace tvtriage {

constexpr std::uint64_t kMaxArtifactSize = 512 * kMiB;

// What a built file holds: an object, a library, a .tar of objects, or device source.
struct Artifact {
  bool is_archive = false;
  std::vector<ObjectFile> objects;
  std::vector<Kernel> kernels;
  std::vector<std::string> unread;  // members of an archive that are no objects

  // The distinct machines of the objects, in order.
  std::vector<std::string> machines() const;
  // The symbols of all the objects together, as if they were linked.
  Symbols exports() const;
  Symbols undefined() const;
};

// Detects the format from the content. Throws Error, with no file name, if it is unsupported or
// damaged.
Artifact read_artifact(std::string_view bytes);

}  // namespace tvtriage
