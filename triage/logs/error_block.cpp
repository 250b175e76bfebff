#include "triage/logs/error_block.h"

#include <algorithm>

#include "base/file.h"
#include "base/scanning.h"
#include "base/text.h"

namespace tvtriage {
namespace {

constexpr std::size_t kKeptWhole = 256 * kKiB;
constexpr std::size_t kMaxSize = 320 * kKiB;

}  // namespace

void ErrorBlock::clear() {
  text_.clear();
  lines_.clear();
}

void ErrorBlock::append(std::string_view line, std::int64_t number) {
  if (lines_.empty() || (lines_.back().number != number && !line.empty())) {
    lines_.push_back({text_.size(), number});
  }
  (text_ += line) += '\n';
}

void ErrorBlock::add(std::string_view line, std::int64_t number, const Catalogue& catalogue) {
  if (text_.size() + line.size() < kKeptWhole) [[likely]] {
    append(line, number);
    return;
  }
  if (text_.size() < kKeptWhole) append(line.substr(0, kKeptWhole - text_.size()), number);
  if (text_.size() >= kMaxSize) return;
  std::vector<Hit> hits;
  catalogue.match(line, hits);
  for (const Hit& hit : hits) {
    if (text_.size() < kMaxSize) append(hit.line, number);
  }
}

void ErrorBlock::add_lines(std::string_view lines, std::int64_t number,
                           const Catalogue& catalogue) {
  if (text_.size() + lines.size() < kKeptWhole) {
    lines_.push_back({text_.size(), number, true});
    (text_ += lines) += '\n';
    return;
  }
  for (const std::string_view line : split_lines(lines)) add(line, number++, catalogue);
}

std::int64_t ErrorBlock::line_of(std::string_view quote) const {
  skip(quote, "...");
  if (quote.ends_with("...")) quote.remove_suffix(3);
  const std::size_t offset = text_.find(quote);
  if (offset == std::string_view::npos) return first_line();
  const auto after = std::partition_point(lines_.begin(), lines_.end(),
                                          [&](const Start& line) { return line.offset <= offset; });
  const Start& start = *std::prev(after);
  return start.number +
         (start.spans_lines ? std::count(&text_[start.offset], &text_[offset], '\n') : 0);
}

}  // namespace tvtriage
