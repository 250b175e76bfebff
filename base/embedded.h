#pragma once

#include <span>
#include <string_view>

namespace tvtriage {

// A source file that the build copied into the program (see cmake/Layers.cmake).
struct EmbeddedFile {
  std::string_view name;
  std::string_view text;
};

}  // namespace tvtriage
