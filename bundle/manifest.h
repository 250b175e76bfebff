#pragma once

#include <functional>

#include "bundle/bundle.h"
#include "bundle/salvage.h"

// A zip's manifest.json, written and read a record at a time, since it may list millions.
namespace tvtriage {

constexpr std::string_view kManifest = "manifest.json";
constexpr std::string_view kFormatName = "tvtriage-bundle";

// The records that have files.
Records records_with_files(const Bundle& bundle);
// Gives the text to `write` in pieces. `with_files` is the above.
void write_manifest(const Bundle& bundle, const Records& with_files,
                    const std::function<void(std::string_view)>& write);

// Reads up to `size` more bytes. Gives 0 at the end.
using ManifestBytes = std::function<std::size_t(char* buffer, std::size_t size)>;

// Stores the candidates that have no files in `plain`, unless that is null, and returns the other
// records. Nothing if it is some other program's manifest. Throws Error, starting with `name`.
std::optional<Records> read_manifest(const ManifestBytes& read, const std::string& name,
                                     Bundle* plain);

}  // namespace tvtriage
