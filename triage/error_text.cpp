#include "triage/error_text.h"

#include <re2/re2.h>

#include <algorithm>
#include <functional>

#include "base/text.h"

namespace tvtriage {
namespace {

bool matches(std::string_view line, const RE2& regex) {
  return RE2::PartialMatch({line.data(), line.size()}, regex);
}

std::size_t indent_of(std::string_view line) {
  return std::min(line.find_first_not_of(" \t"), line.size());
}

bool is_wrapper(std::string_view line) {
  static const RE2 wrapper(
      R"(^(?:(?:Local|RPC)(?:Builder|Runner): An exception occurred|[\w.]+Error:)"
      R"(|(?:[\w.]+: )*(?:Error caught from RPC call:|Compilation error:))"
      R"(|(?:[\w.]+: )*Traceback \(most recent call last\):|Stack trace:|-+)"
      R"(|The above exception was the direct cause.*|Command line: .*)$)",
      RE2::Latin1);
  return matches(line, wrapper);
}

}  // namespace

Lines message_lines(std::string_view text) {
  static const RE2 frame(R"(^\s*File "[^"]*", line \d+)", RE2::Latin1);
  Lines lines;
  std::size_t frame_indent = std::string_view::npos;
  for (const std::string_view line : split_lines(text)) {
    if (matches(line, frame)) {
      frame_indent = indent_of(line);
    } else if (frame_indent == std::string_view::npos || indent_of(line) <= frame_indent) {
      frame_indent = std::string_view::npos;
      if (!trim(line).empty()) lines.push_back(trim(line));
    }
  }
  return lines;
}

std::vector<Lines> exception_chain(std::string_view text) {
  std::vector<Lines> chain(1);
  for (const std::string_view line : message_lines(text)) {
    if (line.starts_with("During handling of the above exception")) {
      chain.emplace_back();
    } else {
      chain.back().push_back(line);
    }
  }
  return chain;
}

std::string_view innermost_message(const Lines& lines) {
  static const RE2 exception(R"(^[\w.]*(?:Error|Exception)\b)", RE2::Latin1);
  static const RE2 tool_error(R"((?i)\berror\b ?:|\bfatal\b)", RE2::Latin1);
  Lines told;
  std::copy_if(lines.begin(), lines.end(), std::back_inserter(told), std::not_fn(is_wrapper));
  // A compiler's own complaint lies deeper than the exception that carries it.
  for (const RE2* kind : {&tool_error, &exception}) {
    const auto found =
        std::find_if(told.begin(), told.end(), [&](auto line) { return matches(line, *kind); });
    if (found != told.end()) return *found;
  }
  if (!told.empty()) return told.front();
  return lines.empty() ? std::string_view() : lines.back();
}

}  // namespace tvtriage
