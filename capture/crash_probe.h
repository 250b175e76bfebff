#pragma once

#include <functional>

#include "capture/spool.h"

namespace tvtriage {

// Runs the hooks' probe, with the tuner's own Python, on a batch that the cost model never
// finished. The candidates that it blames arrive as events. Throws Error if it cannot finish.
void probe_cost_model_crash(const Spool& spool, const fs::path& batch,
                            const std::function<bool()>& stop_requested);

}  // namespace tvtriage
