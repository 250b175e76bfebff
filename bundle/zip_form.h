#pragma once

#include <string>
#include <vector>

#include "bundle/bundle.h"
#include "bundle/manifest.h"

// The shareable form of a bundle: some pages for people, manifest.json with every record, and each
// file under runs/N/, tasks/N/ or candidates/N/.
namespace tvtriage {

// The size to which an archive may unpack, against zip bombs. Real data stays far below deflate's
// best ratio of about 1,000.
std::uint64_t most_unpacked(const fs::path& archive, std::uint64_t always_allowed = 256 * kMiB);

struct ZipPage {
  std::string name;
  std::string text;
};

// Gives each member's name and size.
std::vector<std::pair<std::string, std::uint64_t>> write_zip(const Bundle& bundle,
                                                             const std::vector<ZipPage>& pages,
                                                             const fs::path& path);

// Checks every file against the manifest and loads it into a temporary bundle; nothing is extracted
// to a path from the zip. With `salvages`, missing or corrupt files are skipped and listed as lost.
Bundle read_zip(const BundleFile& zip_file, bool salvages = false);

}  // namespace tvtriage
