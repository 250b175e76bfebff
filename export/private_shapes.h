#pragma once

#include <functional>
#include <string_view>

namespace tvtriage {

enum class PrivateKind { kHome, kUser, kHost, kAddress, kSerial, kToken, kPattern };

// "user name".
std::string_view name_of(PrivateKind kind);

// `value` lies within `context`, which shows what it is.
struct Sighting {
  PrivateKind kind;
  std::string_view value;
  std::string_view context;
};

// Finds what its shape or its surroundings give away as private.
void find_private_shapes(std::string_view text, const std::function<void(const Sighting&)>& found);

bool is_ip_address(std::string_view text);

}  // namespace tvtriage
