#pragma once

#include <string_view>

#include "triage/logs/line_keywords.h"
#include "triage/logs/wrapping.h"

namespace tvtriage {

// Any text has a widest line, so a wrapping counts only if it is evident, or if undoing it mends
// a known message or a tuner's line.
Wrapping choose_wrapping(std::string_view sample, const Catalogue& catalogue,
                         const KeywordFinder& finder);

}  // namespace tvtriage
