#pragma once

#include <string>
#include <string_view>

// What is inside the files that cannot be cleaned.
namespace tvtriage {

// Artifacts and pickles: a changed byte would break them, whatever they look like.
bool is_binary_file(std::string_view name);

// With gzip or zstd around it taken off, as TVM's .tar has.
std::string unwrapped(std::string_view bytes);

// Its runs of printable characters, a line each.
std::string strings_in(std::string_view bytes);

// Whether it holds a saved tensor of TVM, NumPy or PyTorch.
bool holds_tensors(std::string_view bytes);

}  // namespace tvtriage
