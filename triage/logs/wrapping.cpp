#include "triage/logs/wrapping.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/text.h"

namespace tvtriage {
namespace {

constexpr std::size_t kMinWidth = 36;
constexpr std::size_t kMaxWidth = 260;

std::size_t width_of(std::string_view text) {
  return std::count_if(text.begin(), text.end(), [](char byte) { return (byte & 0xC0) != 0x80; });
}

// An unbroken line can be exactly as wide as the limit.
bool starts_afresh(std::string_view line) {
  const std::string_view text = trim(line);
  return text.empty() || line.starts_with("    ") || text.starts_with("File \"") ||
         text.starts_with("[bt] (") || line.starts_with("During handling") ||
         line.starts_with("No: ") || line.starts_with("```");
}

bool is_usual_width(std::size_t width) {
  constexpr std::array<std::size_t, 5> kUsual = {72, 80, 100, 120, 132};
  return std::find(kUsual.begin(), kUsual.end(), width) != kUsual.end();
}

}  // namespace

const char* Wrapping::joint(std::string_view line, std::string_view next) const {
  const std::size_t used = width_of(line);
  if (!at_spaces) return used == width && !starts_afresh(next) ? "" : nullptr;
  if (starts_afresh(next) || next.starts_with(' ')) return nullptr;
  const std::string_view word = next.substr(0, next.find(' '));
  if (used + 1 + width_of(word) <= width) return nullptr;
  // Only a word that is wider than a whole line gets broken.
  const std::size_t last_word = width_of(line.substr(line.rfind(' ') + 1));
  return line.ends_with(' ') || (used == width && last_word + width_of(word) > width) ? "" : " ";
}

std::vector<Wrapping> possible_wrappings(std::string_view sample) {
  const std::vector<std::string_view> lines = split_lines(sample);
  std::size_t widest = 0;
  std::size_t widest_with_spaces = 0;
  for (const std::string_view line : lines) {
    const std::size_t width = width_of(line);
    widest = std::max(widest, width);
    if (contains(trim(line), " ")) widest_with_spaces = std::max(widest_with_spaces, width);
    if (widest_with_spaces > kMaxWidth) return {};
  }
  if (widest_with_spaces < kMinWidth || lines.size() < 2) return {};
  // Repeats of one message are alike in width too, but not unlike at both ends.
  std::set<std::string_view> starts;
  std::set<std::string_view> ends;
  std::size_t full = 0;
  std::size_t ending_in_space = 0;
  for (std::size_t i = 0; i + 1 < lines.size(); ++i) {
    ending_in_space += lines[i].ends_with(' ') ? 1 : 0;
    if (width_of(lines[i]) != widest) continue;
    ++full;
    if (starts_afresh(lines[i + 1]) || lines[i + 1].starts_with(lines[i].substr(0, 6))) continue;
    starts.insert(lines[i].substr(0, 6));
    ends.insert(lines[i].substr(lines[i].size() - 6));
  }
  const std::size_t unlike = std::min(starts.size(), ends.size());
  const bool evident =
      (unlike >= 3 && full * 20 >= lines.size()) || (unlike > 0 && is_usual_width(widest));
  std::vector<Wrapping> ways;
  if (unlike > 0) ways.push_back({widest, false, evident && ending_in_space < full});
  ways.push_back({widest_with_spaces, true, false});
  return ways;
}

}  // namespace tvtriage
