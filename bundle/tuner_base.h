#pragma once

#include <string_view>

#include "bundle/tuner.h"

// A tuner may compile through another, its base, whose messages then appear in its runs.
namespace tvtriage {

// Null if it has none, or is null itself.
const Tuner* base_of(const Tuner* tuner);

// Whether advice in the folder of `owner` holds for a run of `tuner`. Null owns general advice.
bool takes_advice_from(const Tuner* tuner, const Tuner* owner);

// The tuner that has this among its `names`, or null.
const Tuner* tuner_called(std::string_view name);

}  // namespace tvtriage
