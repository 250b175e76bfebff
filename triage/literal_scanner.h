#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

namespace tvtriage {

// Finds any of many literals in a text, ignoring case, by looking only at every fourth byte.
// Each literal is filed under four overlapping grams, so wherever it lies, one of them starts on
// a byte that is looked at. It is ready in a millisecond, which an automaton of this size is not.
//
// Case is ignored by setting bit 5 of every byte, so a few signs match each other too.
class LiteralScanner {
 public:
  static constexpr std::size_t kMinLength = 7;

  struct Literal {
    std::string text;  // of at least kMinLength bytes
    int id = 0;
  };

  explicit LiteralScanner(std::vector<Literal> literals);

  // Calls `visit(literal, offset)` for each occurrence, roughly from left to right, until it
  // returns false.
  template <typename Visit>
  void scan(std::string_view text, Visit visit) const {
    if (text.size() < kMinLength) return;
    std::size_t at = 0;
    for (; at + 8 <= text.size(); at += kStride) {
      const std::uint32_t narrow = narrow_slot(text.data() + at);
      const std::uint32_t wide = wide_slot(text.data() + at);
      if ((filed_[narrow] | filed_[wide]) == 0) continue;
      if (!visit_slot(narrow, text, at, visit) || !visit_slot(wide, text, at, visit)) return;
    }
    if (at + 4 <= text.size()) visit_slot(narrow_slot(text.data() + at), text, at, visit);
  }

 private:
  static constexpr std::size_t kStride = 4;
  static constexpr int kSlotBits = 15;
  static constexpr std::size_t kSlots = std::size_t{2} << kSlotBits;  // narrow ones, then wide ones

  struct Entry {
    std::uint32_t literal;
    std::uint32_t offset;  // of the gram in the literal
  };

  template <typename Word>
  static Word folded(const char* bytes) {
    Word word;
    std::memcpy(&word, bytes, sizeof word);
    return word | static_cast<Word>(0x2020202020202020);
  }
  static std::uint32_t narrow_slot(const char* bytes) {
    return folded<std::uint32_t>(bytes) * 0x9E3779B1U >> (32 - kSlotBits);
  }
  static std::uint32_t wide_slot(const char* bytes) {
    return (kSlots / 2) + (folded<std::uint64_t>(bytes) * 0x9E3779B97F4A7C15U >> (64 - kSlotBits));
  }
  static bool starts_alike(std::string_view text, std::string_view literal);

  template <typename Visit>
  bool visit_slot(std::uint32_t slot, std::string_view text, std::size_t at, Visit& visit) const {
    if (filed_[slot] == 0) return true;
    for (std::uint32_t i = first_entry_[slot]; i < first_entry_[slot + 1]; ++i) {
      const Entry entry = entries_[i];
      const Literal& literal = literals_[entry.literal];
      if (entry.offset <= at && starts_alike(text.substr(at - entry.offset), literal.text) &&
          !visit(literal, at - entry.offset)) {
        return false;
      }
    }
    return true;
  }

  std::vector<Literal> literals_;
  std::vector<Entry> entries_;  // sorted by slot
  std::vector<std::uint32_t> first_entry_;
  std::vector<std::uint8_t> filed_;  // whether a slot has entries; small enough to stay in cache
};

}  // namespace tvtriage
