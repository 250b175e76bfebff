#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Single lines of the stack traces that Python, IPython and native code print.
namespace tvtriage {

constexpr std::string_view kTracebackHeader = "Traceback (most recent call last)";

// What the tuners' manifests say under [tracebacks]; docs/extending.md describes each list.
struct TracebackStyle {
  std::vector<std::string> exception_keywords;
  std::vector<std::string> exception_words;
  std::vector<std::string> header_prefixes;
  std::vector<std::string> native_frame_words;
  std::vector<std::string> plumbing_files;
  std::vector<std::string> wrapper_line_ends;
};
const TracebackStyle& traceback_style();

struct Frame {
  std::string_view file;      // empty in a native frame
  std::string_view function;  // may be empty too
  bool in_notebook = false;   // numbered source lines follow
};

// `line` has no indentation. A bare "3: name" is a frame only `in_trace`.
std::optional<Frame> parse_frame(std::string_view line, bool in_trace);

// Whether `line` is just the traceback header, perhaps after an exception's name.
bool is_bare_header(std::string_view line);

// Whether `line` starts like "KeyError: 3" or "package.InternalError".
bool names_exception(std::string_view line);

// Whether `line` is source as GCC and Clang quote it: "12 | code".
bool is_compiler_excerpt(std::string_view line);

// Where "KeyError: " or the like starts a word of `line`; npos if nowhere.
std::size_t find_exception(std::string_view line);

}  // namespace tvtriage
