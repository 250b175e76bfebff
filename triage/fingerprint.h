#pragma once

#include <string>
#include <string_view>

namespace tvtriage {

// The same for two messages that differ only in paths, addresses and numbers.
std::string fingerprint(std::string_view message);

}  // namespace tvtriage
