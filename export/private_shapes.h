#pragma once

#include <functional>
#include <string_view>
#include "base/embedded.h"

namespace tvtriage {

std::span<const EmbeddedFile> private_patterns_file();

// A folder is one that may be named for a person. It is replaced only in paths.
enum class PrivateKind { kHome, kUser, kHost, kAddress, kSerial, kToken, kPattern, kFolder };

// "user name".
std::string_view name_of(PrivateKind kind);

// A private value found in a text. `context` is the whole regex match, which contains `value`.
struct PrivateMatch {
  PrivateKind kind;
  std::string_view value;
  std::string_view context;
};

// Finds values that look private, by their own form or by the text around them.
void find_private_shapes(std::string_view text,
                         const std::function<void(const PrivateMatch&)>& found);

bool is_ip_address(std::string_view text);

}  // namespace tvtriage
