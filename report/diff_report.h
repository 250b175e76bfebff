#pragma once

#include <string>

#include "report/layout.h"
#include "triage/comparison/candidate_diff.h"

namespace tvtriage {

std::string diff_text(const Comparison& comparison, Style style);
std::string diff_text_without_source(const Comparison& comparison, Style style);
Json diff_json(const Comparison& comparison);

}  // namespace tvtriage
