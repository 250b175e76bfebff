#include "report/markdown.h"

#include <fmt/format.h>

#include <cctype>

#include "base/text.h"

namespace tvtriage::markdown {
namespace {

std::string fence_for(std::string_view text, std::size_t least) {
  std::size_t run = 0;
  for (const char byte : text) least = std::max(least, (run = byte == '`' ? run + 1 : 0) + 1);
  std::string fence(least, '`');
  return fence;
}

std::string on_one_line(std::string_view text) {
  std::string line(text);
  std::replace(line.begin(), line.end(), '\n', ' ');
  return printable_line(line);
}

}  // namespace

std::string escaped(std::string_view text) {
  const std::string line = on_one_line(text);
  const auto is_alphanumeric = [&](std::size_t index) {
    return index < line.size() && std::isalnum(static_cast<unsigned char>(line[index])) != 0;
  };
  const std::size_t first_mark = line.find_first_not_of("0123456789 ");
  std::string result;
  for (std::size_t index = 0; index < line.size(); ++index) {
    const char byte = line[index];
    const bool starts_list =
        index == first_mark && contains(is_alphanumeric(index - 1) ? ".)" : "-+=", {&byte, 1});
    const bool is_inside_word =
        byte == '_' && is_alphanumeric(index - 1) && is_alphanumeric(index + 1);
    const bool makes_link =
        line.compare(index, 3, "://") == 0 || (byte == '.' && result.ends_with("www"));
    if (starts_list || makes_link || (!is_inside_word && contains("\\`*_[]<>&#|~$@", {&byte, 1})))
      result += '\\';
    result += byte;
  }
  return result;
}

std::string code(std::string_view text) {
  std::string line = on_one_line(text);
  if (trim(line).empty()) return line;
  const std::string fence = fence_for(line, 1);
  return fmt::format("{0}{1}{2}{1}{0}", fence, fence.size() > 1 ? " " : "", line);
}

std::string code_block(std::string_view text, std::string_view language) {
  const std::string body = printable(text);
  return fmt::format("{0}{1}\n{2}{3}{0}\n\n", fence_for(body, 3), language, body,
                     body.ends_with('\n') ? "" : "\n");
}

std::string with_code(std::string_view text) {
  std::string result;
  for (;;) {
    const std::size_t open = text.find('`');
    const std::size_t close = open == std::string_view::npos ? open : text.find('`', open + 1);
    // Two spans that touch would read as one with a longer fence.
    if (close == std::string_view::npos || close == open + 1 ||
        text.substr(close + 1).starts_with('`'))
      return result + escaped(text);
    result += escaped(text.substr(0, open)) + code(text.substr(open + 1, close - open - 1));
    text.remove_prefix(close + 1);
  }
}

}  // namespace tvtriage::markdown
