#include "base/edits.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <unordered_map>

namespace tvtriage {
namespace {

constexpr std::size_t kContextLines = 3;

// A shortest way from one to the other: ' ' keeps an item, '-' removes one and '+' inserts one.
// It takes one bit for each pair of items.
template <typename Items>
std::string edit_script(const Items& first, const Items& second) {
  const std::size_t columns = second.size();
  std::vector<bool> removes(first.size() * columns);
  // The most items in common between the rest of each, for this row and the one below it.
  std::vector<std::uint32_t> common(columns + 1);
  std::vector<std::uint32_t> below(columns + 1);
  for (std::size_t row = first.size(); row-- > 0;) {
    common.swap(below);
    for (std::size_t column = columns; column-- > 0;) {
      if (first[row] == second[column]) {
        common[column] = below[column + 1] + 1;
      } else {
        common[column] = std::max(below[column], common[column + 1]);
        removes[row * columns + column] = below[column] >= common[column + 1];
      }
    }
  }
  std::string script;
  std::size_t row = 0;
  std::size_t column = 0;
  while (row < first.size() && column < columns) {
    script += first[row] == second[column] ? ' ' : removes[row * columns + column] ? '-' : '+';
    row += script.back() == '+' ? 0 : 1;
    column += script.back() == '-' ? 0 : 1;
  }
  return script.append(first.size() - row, '-').append(columns - column, '+');
}

// Equal lines get equal numbers, which are quicker to compare.
std::vector<std::size_t> numbered(const std::vector<std::string_view>& lines,
                                  std::unordered_map<std::string_view, std::size_t>& known) {
  std::vector<std::size_t> numbers;
  numbers.reserve(lines.size());
  for (const std::string_view line : lines)
    numbers.push_back(known.try_emplace(line, known.size()).first->second);
  return numbers;
}

std::size_t end_of_hunk(const std::string& script, std::size_t first_change) {
  std::size_t last = first_change;
  for (std::size_t next = last; next != std::string::npos && next - last <= 2 * kContextLines + 1;
       next = script.find_first_not_of(' ', last + 1))
    last = next;
  return std::min(last + 1 + kContextLines, script.size());
}

}  // namespace

std::size_t edit_distance(std::string_view first, std::string_view second) {
  const std::string script = edit_script(first, second);
  return script.size() - std::count(script.begin(), script.end(), ' ');
}

std::string unified_hunks(const std::vector<std::string_view>& first,
                          const std::vector<std::string_view>& second) {
  std::unordered_map<std::string_view, std::size_t> known;
  const std::vector<std::size_t> numbers = numbered(first, known);
  const std::string script = edit_script(numbers, numbered(second, known));
  std::string text;
  std::size_t row = 0;
  std::size_t column = 0;
  for (std::size_t at = 0, change = script.find_first_not_of(' '); change != std::string::npos;
       change = script.find_first_not_of(' ', at)) {
    const std::size_t unchanged = change - std::min(change - at, kContextLines) - at;
    const std::size_t first_row = row += unchanged;
    const std::size_t first_column = column += unchanged;
    std::string lines;
    const std::size_t end = end_of_hunk(script, change);
    for (at += unchanged; at < end; ++at) {
      lines += fmt::format("{}{}\n", script[at], script[at] == '+' ? second[column] : first[row]);
      row += script[at] == '+' ? 0 : 1;
      column += script[at] == '-' ? 0 : 1;
    }
    // An empty range is named by the line before it.
    const auto range = [](std::size_t start, std::size_t stop) {
      return fmt::format("{},{}", stop > start ? start + 1 : start, stop - start);
    };
    text +=
        fmt::format("@@ -{} +{} @@\n{}", range(first_row, row), range(first_column, column), lines);
  }
  return text;
}

}  // namespace tvtriage
