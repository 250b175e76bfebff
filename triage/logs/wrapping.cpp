#include "triage/logs/wrapping.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/scanning.h"
#include "base/text.h"
#include "triage/logs/line_prefixes.h"
#include "triage/matching/traceback.h"

namespace tvtriage {
namespace {

constexpr std::size_t kMinWidth = 36;
constexpr std::size_t kMaxWidth = 260;
constexpr std::size_t kEndLength = 6;

std::size_t width_of(std::string_view text) {
  return std::count_if(text.begin(), text.end(), [](char byte) { return (byte & 0xC0) != 0x80; });
}

std::string_view without_margins(std::string_view line) {
  strip_line_prefixes(line);
  return line;
}

// Whether `next` clearly starts a new line, even if `line` happens to fill the width. Both have had
// their prefixes removed.
bool starts_afresh(std::string_view line, std::string_view next) {
  std::string_view text = trim(next);
  skip(text, "**");
  return text.empty() || next.starts_with("    ") || text.starts_with("File \"") ||
         text.starts_with("[bt] (") || text.starts_with("During handling") ||
         text.starts_with("No: ") || (line.starts_with("  ") && names_exception(text));
}

// Whether enough lines fill `width` to show wrapping. Repeats of one message also share a width, so
// only lines with different starts and ends count.
bool is_evident(const std::vector<std::string_view>& lines, std::size_t width) {
  constexpr std::array<std::size_t, 5> kUsualWidths = {72, 80, 100, 120, 132};
  std::set<std::string_view> starts;
  std::set<std::string_view> ends;
  std::size_t full = 0;
  bool fragment_follows = false;
  for (std::size_t i = 0; i + 1 < lines.size(); ++i) {
    if (width_of(lines[i]) != width) continue;
    ++full;
    const std::string_view line = without_margins(lines[i]);
    const std::string_view next = without_margins(lines[i + 1]);
    const std::string_view start = line.substr(0, 2 * kEndLength);
    if (starts_afresh(line, next) || next.starts_with(start)) continue;
    starts.insert(start);
    ends.insert(lines[i].substr(lines[i].size() - kEndLength));
    fragment_follows = fragment_follows || !contains(next, " ");
  }
  const std::size_t unlike = std::min(starts.size(), ends.size());
  if (std::find(kUsualWidths.begin(), kUsualWidths.end(), width) == kUsualWidths.end()) {
    return unlike >= 3 && full * 20 >= lines.size();
  }
  return unlike >= 2 || fragment_follows;
}

}  // namespace

const char* Wrapping::joint(std::string_view line, std::string_view next) const {
  const std::size_t used = width_of(line);
  if (!at_spaces && used != width) return nullptr;
  next = without_margins(next);
  if (starts_afresh(without_margins(line), next)) return nullptr;
  if (!at_spaces) return "";
  const std::size_t next_word = width_of(next.substr(0, next.find(' ')));
  if (used + 1 + next_word <= width) return nullptr;
  // Only a word that is wider than a whole line gets broken.
  const std::size_t last_word = width_of(line.substr(line.rfind(' ') + 1));
  const std::size_t margin = line.size() - without_margins(line).size();
  const bool broken =
      used >= width && !line.ends_with(':') && margin + last_word + next_word > width;
  return line.ends_with(' ') || broken ? "" : " ";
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
  return {{widest, false, is_evident(lines, widest)}, {widest_with_spaces, true, false}};
}

}  // namespace tvtriage
