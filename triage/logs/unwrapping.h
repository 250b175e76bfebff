#pragma once

#include <string_view>

#include "triage/logs/line_keywords.h"
#include "triage/logs/wrapping.h"

namespace tvtriage {

// Decides whether the log's lines were wrapped. Any text has a widest line, so a width counts only
// if many lines have it, or if joining them repairs a known message or a tuner's line.
Wrapping choose_wrapping(std::string_view sample, const Catalogue& catalogue,
                         const KeywordFinder& finder);

}  // namespace tvtriage
