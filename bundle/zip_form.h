#pragma once

#include <cstdint>
#include <set>
#include <string_view>

#include "bundle/bundle.h"

// The shareable form of a bundle: summary.txt, manifest.json with every record, and each file
// under runs/N/, tasks/N/ or candidates/N/.
namespace tvtriage {

// With a `selection`, other candidates keep their record, error and output, so that triage gives
// the same answer, and lose their other files.
void write_zip(const Bundle& bundle, const std::set<std::int64_t>& selection,
               std::string_view summary, const fs::path& path);

// Checks every file against the manifest and loads it into a temporary bundle. Nothing is
// written under a name that the zip chose.
Bundle read_zip(const fs::path& path);

}  // namespace tvtriage
