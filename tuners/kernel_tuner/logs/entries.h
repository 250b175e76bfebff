#pragma once

#include <optional>

#include "tuners/kernel_tuner/logs/trials.h"

// The entries of the two kinds of results file. Each gives nothing for JSON of another kind.
namespace tvtriage::kernel_tuner {

// `key` has the parameters' values, joined by commas. `names` is empty if the header is missing.
std::optional<Trial> cache_trial(const Json& entry, std::string_view key,
                                 const std::vector<std::string>& names);

std::optional<Trial> t4_trial(const Json& entry);

}  // namespace tvtriage::kernel_tuner
