#pragma once

#include <string_view>

#include "report/layout.h"

namespace tvtriage::cli {

// To standard output. Throws Error if it cannot be written.
void print(std::string_view text);
void print_json(const Json& report);

// To standard error. These never throw.
void print_aside(std::string_view text) noexcept;
// One line, after the program's name.
void warn(std::string_view message) noexcept;

// Colour only on a terminal, and not if NO_COLOR is set.
Style style_of(int stream);

// False if the user does not say yes, or there is no terminal to ask on.
bool confirm(std::string_view question);

}  // namespace tvtriage::cli
