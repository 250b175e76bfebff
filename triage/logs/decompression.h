#pragma once

#include "triage/logs/byte_source.h"

namespace tvtriage {

// Expands gzip and zstd, and passes anything else through. A stream that is cut off or damaged
// gives what precedes the damage, and sets `damaged`. Reading throws Error on a bomb.
//
// zlib and zstd are used directly because libarchive drops its last block when a stream is cut.
Source decompressed(Source source, bool& damaged);

}  // namespace tvtriage
