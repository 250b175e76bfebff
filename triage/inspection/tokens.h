#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "triage/inspection/kernel.h"

namespace tvtriage {

using Tokens = std::span<const std::string_view>;

// Words, numbers and single marks of C-like source. Comments, strings and the preprocessor's lines
// are left out.
std::vector<std::string_view> tokens_of(std::string_view source);

// The index of the bracket that closes the "(", "[" or "{" at `open`; the size if none does.
std::size_t closing(Tokens tokens, std::size_t open);

// The value of "4", "4u" or "4 * 16"; nothing for any other expression, or for an absurd size.
Amount constant_product(Tokens tokens);

}  // namespace tvtriage
