#pragma once

#include "bundle/bundle.h"

namespace tvtriage {

// A temporary bundle of every row that lies on an intact page of a damaged .tvt. SQLite finds rows
// only through the pages above them, which in a file that was cut off are often the ones missing.
// Throws Error if the file's header is lost, or is not a bundle's.
Bundle carve_database(const BundleFile& file);

}  // namespace tvtriage
