#pragma once

#include <string>
#include <string_view>

namespace tvtriage {

// Where a Python was, from its stack with the innermost frame first: ", while importing numpy" or
// ", in build (tune.py:12)". Empty if the stack has no frame.
std::string whereabouts(std::string_view stack);

}  // namespace tvtriage
