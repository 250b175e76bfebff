#pragma once

#include "triage/device_logs/stream.h"
#include "triage/logs/byte_source.h"

namespace tvtriage {

// Gives each candidate its lines of every log that the bundle holds, in place of any it had.
std::vector<LogSummary> match_logs(Bundle& bundle);

// Stores a saved log in the bundle's last run, and returns the source that it has become. A log
// that is there already adds nothing, and a longer copy only its new lines. Of compressed data
// that is `damaged`, the start is kept. Call in a transaction.
std::string attach_log(Bundle& bundle, std::string_view name, Source bytes, bool& damaged);

}  // namespace tvtriage
