#pragma once

#include <string>
#include <vector>

#include "triage/inspection/artifact.h"

// Whether TVM's runtime could load an artifact and call into it.
namespace tvtriage {

// Whether any exported name is a plain one, not the toolchain's or one of TVM's own.
bool exports_functions(const Artifact& artifact);

// One of TVM's own, with any prefix.
bool exports_table(const Artifact& artifact, std::string_view table);

// True only if it is a whole module, and exports no function that TVM would look for.
bool lacks_entry(const Artifact& artifact);

// What it needs and neither TVM's runtime nor the C and C++ libraries define. Empty if it names
// another library, or has a member that was not read, since those may define anything.
std::vector<std::string> unprovided_symbols(const Artifact& artifact);

}  // namespace tvtriage
