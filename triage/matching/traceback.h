#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

// Single lines of the stack traces that Python, IPython and TVM print.
namespace tvtriage {

constexpr std::string_view kTracebackHeader = "Traceback (most recent call last)";

struct Frame {
  std::string_view file;      // empty in a native frame
  std::string_view function;  // may be empty too
  bool in_notebook = false;   // numbered source lines follow
};

// `line` has no indentation. A bare "3: name" is a frame only `in_trace`.
std::optional<Frame> parse_frame(std::string_view line, bool in_trace);

// Whether `line` is the header, after an exception's name at most.
bool is_bare_header(std::string_view line);

// Whether `line` starts like "KeyError: 3" or "tvm.error.InternalError".
bool names_exception(std::string_view line);

// Whether `line` is source as GCC and Clang quote it: "12 | code".
bool is_compiler_excerpt(std::string_view line);

// Where "KeyError: " or the like starts a word of `line`; npos if nowhere.
std::size_t find_exception(std::string_view line);

}  // namespace tvtriage
