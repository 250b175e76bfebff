#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

namespace tvtriage {

// Finds any of many literals in a text, ignoring case, by hashing an n-gram at every fourth byte.
// Each literal is indexed by n-grams at four consecutive offsets, so one of them is always hit.
// Building the index takes a millisecond, far less than an automaton of this size would.
//
// Case is ignored by setting bit 5 of every byte, so a few punctuation marks match each other too.
class LiteralScanner {
 public:
  static constexpr std::size_t kMinLength = 7;

  struct Literal {
    std::string text;  // of at least kMinLength bytes
    int id = 0;
  };

  explicit LiteralScanner(std::vector<Literal> literals);

  const std::vector<Literal>& literals() const { return literals_; }

  // Calls `visit(literal, offset)` for each occurrence, roughly from left to right, until it
  // returns false.
  template <typename Visit>
  void scan(std::string_view text, Visit visit) const {
    if (text.size() < kMinLength) return;
    const std::uint64_t* const wide_filter = wide_filter_.data();
    const std::uint8_t* const narrow_filter = narrow_filter_.data();
    std::size_t at = 0;
    for (; at + 8 <= text.size(); at += kStride) {
      const std::uint32_t narrow = narrow_hash(text.data() + at);
      const std::uint32_t wide = wide_hash(text.data() + at);
      if (narrow_filter[narrow] != 0) [[unlikely]] {
        if (!visit_slot(narrow_slot(narrow), text, at, visit)) return;
      }
      if ((wide_filter[wide_slot(wide)] >> (wide % 64) & 1) != 0) [[unlikely]] {
        if (!visit_slot(wide_slot(wide), text, at, visit)) return;
      }
    }
    const std::uint32_t last = narrow_hash(text.data() + at);
    if (narrow_filter[last] != 0) visit_slot(narrow_slot(last), text, at, visit);
  }

 private:
  // Wide n-grams have 8 bytes; the few literals too short for those use narrow ones of 4. Each
  // filter has a flag for every hash value.
  static constexpr std::size_t kStride = 4;
  static constexpr int kWideBits = 18;
  static constexpr int kNarrowBits = 14;
  static constexpr std::uint32_t kWideSlots = (1U << kWideBits) / 64;
  static constexpr std::uint32_t kNarrowSlots = (1U << kNarrowBits) / 16;

  struct Entry {
    std::uint32_t literal;
    std::uint32_t offset;  // of the gram in the literal
    std::uint32_t start;   // the literal's first four bytes, for quick rejection
  };

  template <typename Word>
  static Word folded(const char* bytes) {
    Word word;
    std::memcpy(&word, bytes, sizeof word);
    return word | static_cast<Word>(0x2020202020202020);
  }
  static std::uint32_t narrow_hash(const char* bytes) {
    return folded<std::uint32_t>(bytes) * 0x9E3779B1U >> (32 - kNarrowBits);
  }
  static std::uint32_t wide_hash(const char* bytes) {
    return folded<std::uint64_t>(bytes) * 0x9E3779B97F4A7C15U >> (64 - kWideBits);
  }
  static std::uint32_t wide_slot(std::uint32_t hash) { return hash / 64; }
  static std::uint32_t narrow_slot(std::uint32_t hash) { return kWideSlots + hash / 16; }
  static bool starts_alike(std::string_view text, std::string_view literal) {
    const auto alike = [&](std::size_t at) {
      return folded<std::uint32_t>(text.data() + at) == folded<std::uint32_t>(literal.data() + at);
    };
    if (text.size() < literal.size() || !alike(literal.size() - 4)) return false;
    for (std::size_t at = 0; at + 4 < literal.size(); at += 4) {
      if (!alike(at)) return false;
    }
    return true;
  }

  template <typename Visit>
  [[gnu::noinline]] bool visit_slot(std::uint32_t slot, std::string_view text, std::size_t at,
                                    Visit& visit) const {
    for (std::uint32_t i = first_entry_[slot]; i < first_entry_[slot + 1]; ++i) {
      const Entry entry = entries_[i];
      if (entry.offset > at || folded<std::uint32_t>(&text[at - entry.offset]) != entry.start)
        continue;
      const Literal& literal = literals_[entry.literal];
      if (starts_alike(text.substr(at - entry.offset), literal.text) &&
          !visit(literal, at - entry.offset)) {
        return false;
      }
    }
    return true;
  }

  std::vector<Literal> literals_;
  std::vector<Entry> entries_;  // sorted by slot
  std::vector<std::uint32_t> first_entry_;
  std::vector<std::uint64_t> wide_filter_;
  std::vector<std::uint8_t> narrow_filter_;
};

}  // namespace tvtriage
