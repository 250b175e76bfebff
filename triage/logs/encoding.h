#pragma once

#include "base/error.h"
#include "triage/logs/byte_source.h"

namespace tvtriage {

class NotText : public Error {
 public:
  using Error::Error;
};

// Converts UTF-16 and UTF-32 to UTF-8, and passes other text through, valid or not.
// Throws Error for binary data.
Source as_utf8(Source source);

}  // namespace tvtriage
