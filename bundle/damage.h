#pragma once

#include "base/error.h"

namespace tvtriage {

// Thrown for a truncated or corrupt bundle, part of which may still be salvaged. Tampering and
// exceeded limits throw a plain Error.
class Damaged : public Error {
 public:
  Damaged(std::string_view path, std::string_view problem)
      : Error("{}: {}", path, problem), path_size_(path.size()) {}

  std::string path() const { return {what(), path_size_}; }

 private:
  std::size_t path_size_;
};

}  // namespace tvtriage
