#pragma once

#include "bundle/bundle.h"
#include "python/python_files.h"

namespace tvtriage {

// reproduce.py and all that it needs to repeat the `kept` candidates of a zip. Empty if the tuner
// of none of the `examples` has an adapter.
FileTexts reproduction_kit(const Bundle& zip, const std::vector<std::int64_t>& kept,
                           const std::vector<std::int64_t>& examples);

}  // namespace tvtriage
