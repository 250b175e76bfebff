#pragma once

#include <string>
#include <string_view>

namespace tvtriage {

// These give lower-case hexadecimal.
std::string sha256(std::string_view bytes);
std::string hmac_sha256(std::string_view key, std::string_view bytes);
std::string random_key();

std::string to_base64(std::string_view bytes);
// Empty if it is not base64. Each "=" at its end gives a zero byte.
std::string from_base64(std::string_view text);

}  // namespace tvtriage
