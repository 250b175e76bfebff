#pragma once

#include <bit>
#include <cstring>
#include <string_view>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace tvtriage {

#ifdef __SSE2__
using Bytes = signed char __attribute__((vector_size(16)));

inline Bytes bytes_at(std::string_view text, std::size_t offset) {
  Bytes bytes;
  std::memcpy(&bytes, text.data() + offset, sizeof bytes);
  return bytes;
}

inline unsigned bits_of(Bytes flags) { return _mm_movemask_epi8(reinterpret_cast<__m128i>(flags)); }
#endif

// How many bytes at the start of `text` need no cleaning: printable ASCII and tabs, short of a
// backslash or "**". A line feed ends them too. Every byte of a log passes through here.
[[gnu::always_inline]] inline std::size_t count_plain_bytes(std::string_view text) {
  std::size_t at = 0;
#ifdef __SSE2__
  const auto special_at = [&](std::size_t offset) {
    const Bytes bytes = bytes_at(text, offset);
    return bits_of(((bytes < ' ') ^ (bytes == '\t')) | (bytes == '\\') |
                   ((bytes == '*') & (bytes_at(text, offset + 1) == '*')));
  };
  for (; at + 32 < text.size(); at += 32) {
    const unsigned special = special_at(at) | special_at(at + 16) << 16;
    if (special != 0) return at + std::countr_zero(special);
  }
#endif
  for (; at < text.size(); ++at) {
    const auto byte = static_cast<signed char>(text[at]);
    if ((byte < ' ' && byte != '\t') || byte == '\\' || text.substr(at).starts_with("**")) break;
  }
  return at;
}

struct LineRun {
  std::size_t size = 0;  // with each line's end
  int lines = 0;
};

// The lines at the start of `text` that are indented by two spaces or more, and are plain and
// without tabs. It may stop early: this is only a short cut through a stack trace.
inline LineRun plain_indented_lines([[maybe_unused]] std::string_view text) {
  LineRun run;
#ifdef __SSE2__
  if (!text.starts_with("  ")) return run;
  for (std::size_t at = 0; at + 18 < text.size(); at += 16) {
    const Bytes bytes = bytes_at(text, at);
    unsigned stops = bits_of((bytes < ' ') | (bytes == '\\') | (bytes == '*'));
    for (; stops != 0; stops &= stops - 1) {
      const char* const stop = text.data() + at + std::countr_zero(stops);
      if (stop[0] == '*' && stop[1] != '*') continue;
      if (stop[0] != '\n') return run;
      run = {static_cast<std::size_t>(stop + 1 - text.data()), run.lines + 1};
      if (stop[1] != ' ' || stop[2] != ' ') return run;
    }
  }
#endif
  return run;
}

}  // namespace tvtriage
