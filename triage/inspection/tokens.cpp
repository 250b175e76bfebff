#include "triage/inspection/tokens.h"

#include <algorithm>
#include <charconv>

#include "base/scanning.h"

namespace tvtriage {
namespace {

// Up to the first byte of `ends` that no backslash protects.
std::size_t length_up_to(std::string_view text, std::string_view ends) {
  for (std::size_t at = 1; at < text.size(); ++at) {
    if (ends.find(text[at]) != kNone) return at + 1;
    if (text[at] == '\\') at += text.substr(at + 1).starts_with("\r\n") ? 2 : 1;
  }
  return text.size();
}

std::size_t ignored_length(std::string_view text) {
  if (text.starts_with("//") || text.starts_with('#')) return length_up_to(text, "\n");
  if (text.starts_with('"')) return length_up_to(text, "\"\n");
  if (text.starts_with("/*")) return std::min(text.find("*/", 2), text.size() - 2) + 2;
  return static_cast<signed char>(text.front()) <= ' ' ? 1 : 0;
}

Amount literal(std::string_view token) {
  const int base = skip(token, "0x") ? 16 : 10;
  std::int64_t value = 0;
  const auto [end, failed] = std::from_chars(token.begin(), token.end(), value, base);
  const bool is_whole = std::string_view(end, token.end()).find_first_not_of("uUlLi") == kNone;
  return failed == std::errc() && is_whole ? Amount(value) : std::nullopt;
}

}  // namespace

std::vector<std::string_view> tokens_of(std::string_view source) {
  std::vector<std::string_view> tokens;
  while (!source.empty()) {
    std::size_t length = ignored_length(source);
    if (length == 0) {
      while (length < source.size() && is_word_character(source[length])) ++length;
      length = std::max<std::size_t>(length, 1);
      tokens.push_back(source.substr(0, length));
    }
    source.remove_prefix(length);
  }
  return tokens;
}

std::size_t closing(Tokens tokens, std::size_t open) {
  const char opener = tokens[open].front();
  const char closer = static_cast<char>(opener + (opener == '(' ? 1 : 2));
  for (std::size_t at = open, depth = 0; at < tokens.size(); ++at) {
    if (tokens[at].front() == opener) ++depth;
    if (tokens[at].front() == closer && --depth == 0) return at;
  }
  return tokens.size();
}

Amount constant_product(Tokens tokens) {
  constexpr std::int64_t kAbsurd = std::int64_t{1} << 36;
  if (tokens.size() % 2 == 0) return std::nullopt;
  std::int64_t product = 1;
  for (std::size_t at = 0; at < tokens.size(); at += 2) {
    const Amount factor = literal(tokens[at]);
    if (!factor || (at > 0 && tokens[at - 1] != "*") ||
        __builtin_mul_overflow(product, *factor, &product) || product > kAbsurd) {
      return std::nullopt;
    }
  }
  return product;
}

}  // namespace tvtriage
