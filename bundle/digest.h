#pragma once

#include <string>
#include <string_view>

// All results are in lower-case hexadecimal.
namespace tvtriage {

std::string sha256(std::string_view bytes);
std::string hmac_sha256(std::string_view key, std::string_view bytes);
std::string random_key();

}  // namespace tvtriage
