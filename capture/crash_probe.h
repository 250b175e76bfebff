#pragma once

#include <functional>

#include "capture/spool.h"

namespace tvtriage {

// Examines a batch that the cost model never finished, with the Python and the probe module that
// the batch's file names. The candidates that it blames arrive as events. Throws Error if it cannot
// finish.
void probe_cost_model_crash(const Spool& spool, const fs::path& batch,
                            const std::function<bool()>& stop_requested);

}  // namespace tvtriage
