#include "triage/matching/literal_scanner.h"

#include <numeric>

namespace tvtriage {
namespace {

// A rough guess, which only affects speed.
int rarity(char byte) {
  if (std::string_view(" etaoinrs01_:.,()/").find(byte) != std::string_view::npos) return 0;
  return std::string_view("lcdumpEROT").find(byte) != std::string_view::npos ? 1 : 2;
}

std::size_t rarest_window(std::string_view text, std::size_t width) {
  int score = 0;
  int best_score = -1;
  std::size_t best = 0;
  for (std::size_t end = 0; end < text.size(); ++end) {
    score += rarity(text[end]) - (end >= width ? rarity(text[end - width]) : 0);
    if (end + 1 >= width && score > best_score) {
      best_score = score;
      best = end + 1 - width;
    }
  }
  return best;
}

}  // namespace

LiteralScanner::LiteralScanner(std::vector<Literal> literals)
    : literals_(std::move(literals)),
      first_entry_(kWideSlots + kNarrowSlots + 1),
      wide_filter_(kWideSlots),
      narrow_filter_(1U << kNarrowBits) {
  std::vector<std::pair<std::uint32_t, Entry>> slotted;
  for (std::uint32_t index = 0; index < literals_.size(); ++index) {
    const std::string& text = literals_[index].text;
    const bool wide = text.size() >= 8 + kStride - 1;
    const auto start =
        static_cast<std::uint32_t>(rarest_window(text, (wide ? 8 : 4) + kStride - 1));
    for (std::uint32_t offset = start; offset < start + kStride; ++offset) {
      const std::uint32_t hash = wide ? wide_hash(&text[offset]) : narrow_hash(&text[offset]);
      const std::uint32_t slot = wide ? wide_slot(hash) : narrow_slot(hash);
      slotted.emplace_back(slot, Entry{index, offset, folded<std::uint32_t>(text.data())});
      if (wide) {
        wide_filter_[slot] |= std::uint64_t{1} << hash % 64;
      } else {
        narrow_filter_[hash] = 1;
      }
      ++first_entry_[slot];
    }
  }
  std::partial_sum(first_entry_.begin(), first_entry_.end(), first_entry_.begin());
  entries_.resize(slotted.size());
  for (const auto& [slot, entry] : slotted) entries_[--first_entry_[slot]] = entry;
}

}  // namespace tvtriage
