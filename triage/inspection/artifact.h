#pragma once

#include <optional>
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

  // Each distinct one, in order.
  std::vector<std::string> machines() const;
  // Of the objects taken together, as a linker would.
  Symbols exports() const;
  Symbols undefined() const;
};

// Goes by content. Throws Error, without a name, if the bytes are none of those or are damaged.
Artifact read_artifact(std::string_view bytes);

}  // namespace tvtriage
