#pragma once

#include <span>

#include "base/embedded.h"
#include "triage/diagnosis/diagnoser.h"
#include "triage/diagnosis/triage_builder.h"

namespace tvtriage {

std::span<const EmbeddedFile> page_files();

// A self-contained HTML page. `bundle` and `diagnoser` are null for logs.
std::string triage_html(const Triage& triage, std::string_view input, const Bundle* bundle,
                        Diagnoser* diagnoser);

}  // namespace tvtriage
