#pragma once

#include "base/error.h"

namespace tvtriage {

// A fault in one event, as against one in writing the bundle.
class BadEvent : public Error {
 public:
  using Error::Error;
};

template <typename Read>
auto from_event(Read read) {
  try {
    return read();
  } catch (const std::exception& error) {
    throw BadEvent("{}", error.what());
  }
}

}  // namespace tvtriage
