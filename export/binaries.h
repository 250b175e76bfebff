#pragma once

#include <string>
#include <string_view>

#include "bundle/file_roles.h"

// What is inside the files that cannot be cleaned.
namespace tvtriage {

// A changed byte would break it. Errors and output are text whatever they hold; for any other file
// that its role does not call binary, the content decides.
bool is_binary_file(FileRole role, std::string_view bytes);

// With gzip or zstd around it taken off, as a .tar of objects may have.
std::string unwrapped(std::string_view bytes);

// Its runs of printable characters, a line each.
std::string strings_in(std::string_view bytes);

// Whether it holds a saved tensor of a tuner, NumPy or PyTorch.
bool holds_tensors(std::string_view bytes);

}  // namespace tvtriage
