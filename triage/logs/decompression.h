#pragma once

#include "triage/logs/byte_source.h"

namespace tvtriage {

bool is_compressed(ByteSource& source);

// Expands gzip, bzip2, xz and zstd, and passes anything else through. Truncated or corrupt data
// yields what precedes the damage, and sets `damaged`. Reading throws Error on a decompression
// bomb.
//
// libarchive is not used: it would lose up to 64 KiB before a truncation, which is where a crashed
// run's error is.
Source decompressed(Source source, bool& damaged);

}  // namespace tvtriage
