#pragma once

#include <span>

#include "base/embedded.h"
#include "triage/examiner.h"
#include "triage/tally.h"

namespace tvtriage {

std::span<const EmbeddedFile> page_files();

// One page that needs nothing else. `bundle` and `examiner` are null for logs.
std::string triage_html(const Triage& triage, std::string_view input, const Bundle* bundle,
                        Examiner* examiner);

}  // namespace tvtriage
