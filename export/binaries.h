#pragma once

#include <string>
#include <string_view>

#include "bundle/file_roles.h"

// Inspects binary files, which redaction cannot change.
namespace tvtriage {

// Whether editing the file would corrupt it. Errors and output always count as text; other files
// are binary if their role or their content says so.
bool is_binary_file(FileRole role, std::string_view bytes);

// Decompresses the bytes if they are compressed, as a .tar of objects may be.
std::string unwrapped(std::string_view bytes);

// The runs of printable characters, one per line, like strings(1).
std::string strings_in(std::string_view bytes);

// Whether it holds a saved tensor of a tuner, NumPy or PyTorch.
bool holds_tensors(std::string_view bytes);

}  // namespace tvtriage
