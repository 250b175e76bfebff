#include "triage/fingerprint.h"

#include <fmt/core.h>

#include "base/scanning.h"
#include "base/text.h"

namespace tvtriage {
namespace {

constexpr std::size_t kMaxMessageLength = 400;

bool is_separator(char byte) { return byte == '/' || byte == '\\'; }
bool is_token_character(char byte) {
  return is_word_character(byte) || is_separator(byte) || byte == '.' || byte == '-' ||
         byte == '~' || (byte & 0x80) != 0;
}

// A run of paths and numbers counts as one, so that shapes of any rank agree.
void add_masked(std::string_view text, StableHash& hash) {
  bool after_mask = false;
  for (std::size_t at = 0; at < text.size();) {
    if (!is_token_character(text[at])) {
      ++at;
      continue;
    }
    StableHash with_token = hash;
    const std::size_t start = at;
    bool varies = false;
    for (; at < text.size() && is_token_character(text[at]); ++at) {
      varies = varies || is_digit(text[at]) || is_separator(text[at]);
      with_token.add(text[at]);
    }
    // Python's temporary names may hold no digit.
    varies = varies || (at - start >= 11 && text.substr(start).starts_with("tmp"));
    if (!varies) {
      hash = with_token;
    } else if (!after_mask) {
      hash.add('#');
    }
    after_mask = varies;
  }
}

}  // namespace

std::uint64_t fingerprint(std::string_view message, const Frame& origin) {
  std::string_view kind;
  while (names_exception(message) && contains(message, ": ")) {
    kind = message.substr(0, message.find(':'));
    message = trim(message.substr(kind.size() + 1));
  }
  message = message.substr(0, kMaxMessageLength);
  StableHash what;
  add_masked(message.substr(0, find_text(message, "Stack trace")), what);
  StableHash where;
  where.add(kind.substr(kind.rfind('.') + 1));
  add_masked(base_name(origin.file), where);
  where.add(origin.function);
  const auto fold = [](std::uint64_t value) { return (value ^ value >> 32) & 0xFFFFFFFFU; };
  return fold(what.value()) << 16 | (fold(where.value()) & 0xFFFFU);
}

std::string fingerprint_text(std::uint64_t fingerprint) {
  return fmt::format("{:012x}", fingerprint);
}

bool same_message(std::uint64_t fingerprint, std::uint64_t other) {
  return fingerprint >> 16 == other >> 16;
}

}  // namespace tvtriage
