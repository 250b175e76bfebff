#pragma once

#include <string>
#include <vector>

#include "base/json.h"

namespace tvtriage::cli {

// For `capture --skip`: the configs that crashed or hung the runs of these bundles, as
// `tvtriage.skipping` reads them. Names each on standard error. Throws Error.
Json configs_to_skip(const std::vector<std::string>& bundles);

}  // namespace tvtriage::cli
