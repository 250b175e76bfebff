#pragma once

#include "triage/logs/byte_source.h"

namespace tvtriage {

// Expands gzip, bzip2, xz and zstd, and passes anything else through. A stream that is cut off or
// damaged gives what precedes the damage, and sets `damaged`. Reading throws Error on a bomb.
//
// libarchive would lose up to 64 KiB of text before a cut, which is where a crashed run's error is.
Source decompressed(Source source, bool& damaged);

}  // namespace tvtriage
