#pragma once

#include "report/layout.h"
#include "triage/diagnosis/reduction.h"

namespace tvtriage {

// What is at fault, as pairs of a label and a sentence.
std::vector<std::pair<std::string, std::string>> culprit_rows(const Reduction& reduction);
// Its title, its steps, those rows and its notes.
std::string reduction_text(const Reduction& reduction, Style style);

}  // namespace tvtriage
