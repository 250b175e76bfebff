#pragma once

#include <map>
#include <span>
#include <string>

#include "base/embedded.h"
#include "bundle/tuner.h"

// The Python that tvtriage writes out: the shared package, with each tuner's python/ folder under
// tvtriage/adapters/ID/ and its manifest in tvtriage/adapters/ID.json.
namespace tvtriage {

std::span<const EmbeddedFile> shared_python_files();

using FileTexts = std::map<std::string, std::string>;  // by relative path

// For every tuner. The folder that gets these goes on PYTHONPATH.
FileTexts python_for_capture();
// Leaves out the import hook, and any folder of the tuner's that is named `hooks`.
FileTexts python_for_replay(const Tuner& tuner);

void write_files(const FileTexts& files, const fs::path& folder);

}  // namespace tvtriage
