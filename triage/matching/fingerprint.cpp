#include "triage/matching/fingerprint.h"

#include <fmt/format.h>

#include <array>

#include "base/scanning.h"
#include "base/text.h"

namespace tvtriage {
namespace {

constexpr std::size_t kMaxMessageLength = 400;

enum : std::uint8_t { kInToken = 1, kVaries = 2 };

constexpr std::array<std::uint8_t, 256> kClasses = [] {
  std::array<std::uint8_t, 256> classes{};
  for (std::size_t byte = 0; byte < classes.size(); ++byte) {
    const auto character = static_cast<char>(byte);
    if (is_digit(character) || byte == '/' || byte == '\\') {
      classes[byte] = kInToken | kVaries;
    } else if (is_word_character(character) || byte == '.' || byte == '-' || byte == '~' ||
               byte > 0x7F) {
      classes[byte] = kInToken;
    }
  }
  return classes;
}();

// Hashes `text` with paths and numbers masked. A run of them counts as one, so that tensor shapes
// of any rank hash alike.
void add_masked(std::string_view text, StableHash& hash) {
  bool after_mask = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    StableHash with_token = hash;
    const std::size_t start = at;
    unsigned seen = 0;
    for (unsigned kind = 0; at < text.size() && (kind = kClasses[text[at] & 0xFF]) != 0; ++at) {
      seen |= kind;
      with_token.add(text[at]);
    }
    if (seen == 0) continue;
    // Python's temporary names may hold no digit.
    const bool varies =
        seen != kInToken || (at - start >= 11 && text.substr(start).starts_with("tmp"));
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
  add_masked(message.substr(0, message.find("Stack trace")), what);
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
