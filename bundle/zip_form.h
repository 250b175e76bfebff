#pragma once

#include <string>
#include <vector>

#include "bundle/bundle.h"

// The shareable form of a bundle: some pages for people, manifest.json with every record, and each
// file under runs/N/, tasks/N/ or candidates/N/.
namespace tvtriage {

struct ZipPage {
  std::string name;
  std::string text;
};

// Gives each member's name and size.
std::vector<std::pair<std::string, std::uint64_t>> write_zip(const Bundle& bundle,
                                                             const std::vector<ZipPage>& pages,
                                                             const fs::path& path);

// Checks every file against the manifest and loads it into a temporary bundle. Nothing is
// written under a name that the zip chose. If it `salvages`, files that are missing or do not
// unpack are left out and named.
Bundle read_zip(const fs::path& path, bool salvages = false);

}  // namespace tvtriage
