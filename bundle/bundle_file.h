#pragma once

#include <string>

#include "base/file.h"

namespace tvtriage {

// Where a bundle's bytes are, and its name in messages. They differ if it came in an archive.
struct BundleFile {
  fs::path path;
  std::string name;
};

}  // namespace tvtriage
