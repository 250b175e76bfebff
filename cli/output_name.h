#pragma once

#include "base/file.h"

namespace tvtriage::cli {

// The file that `-o` asks for: `usual_name` within it, if it is a folder. Throws Error if
// `needs_folder` and the file's folder is not there.
fs::path wanted_output(const std::string& option, std::string_view usual_name,
                       bool needs_folder = true);

}  // namespace tvtriage::cli
