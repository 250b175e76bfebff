#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace tvtriage {

// How many bytes at the start of `text` need no cleaning: printable ASCII and tabs, short of a
// backslash or "**". A line feed ends them too. Every byte of a log passes through here.
inline std::size_t count_plain_bytes(std::string_view text) {
  using Bytes = signed char __attribute__((vector_size(16)));
  std::size_t at = 0;
  if constexpr (std::endian::native == std::endian::little) {
    for (; at + sizeof(Bytes) < text.size(); at += sizeof(Bytes)) {
      Bytes bytes;
      Bytes next;
      std::memcpy(&bytes, text.data() + at, sizeof bytes);
      std::memcpy(&next, text.data() + at + 1, sizeof next);
      const auto special = std::bit_cast<std::array<std::uint64_t, 2>>(
          ((bytes < ' ') ^ (bytes == '\t')) | (bytes == '\\') | ((bytes == '*') & (next == '*')));
      if ((special[0] | special[1]) == 0) continue;
      return at + (special[0] != 0 ? std::countr_zero(special[0]) / 8
                                   : 8 + std::countr_zero(special[1]) / 8);
    }
  }
  for (; at < text.size(); ++at) {
    const auto byte = static_cast<signed char>(text[at]);
    if ((byte < ' ' && byte != '\t') || byte == '\\' || text.substr(at).starts_with("**")) break;
  }
  return at;
}

}  // namespace tvtriage
