#pragma once

#include "base/error.h"

namespace tvtriage {

// A bundle is cut off or corrupt, so a part of it may yet be read. One that was tampered with, or
// is past a limit, gives a plain Error.
class Damaged : public Error {
 public:
  Damaged(std::string_view path, std::string_view problem)
      : Error("{}: {}", path, problem), path_size_(path.size()) {}

  std::string path() const { return {what(), path_size_}; }

 private:
  std::size_t path_size_;
};

}  // namespace tvtriage
