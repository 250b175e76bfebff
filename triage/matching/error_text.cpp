#include "triage/matching/error_text.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/scanning.h"
#include "base/text.h"

namespace tvtriage {
namespace {

bool is_plumbing(const Frame& frame) {
  constexpr std::array<std::string_view, 4> kOfPython = {"_base.py", "thread.py", "threading.py",
                                                         "contextlib.py"};
  const std::vector<std::string>& of_tuners = traceback_style().plumbing_files;
  const std::string_view name = base_name(frame.file);
  if (name == "<dynamic-code>") return false;  // the user's own function, sent by cloudpickle
  return name.starts_with("rpc_") || name.starts_with('<') ||
         std::find(kOfPython.begin(), kOfPython.end(), name) != kOfPython.end() ||
         std::find(of_tuners.begin(), of_tuners.end(), name) != of_tuners.end();
}

// "    12 code" or "--> 13 code"
bool is_notebook_source(std::string_view line) {
  if (line.starts_with('-')) {
    line.remove_prefix(std::min(line.find_first_not_of("-> "), line.size()));
  }
  return line.starts_with("(...)") || (skip_digits(line) && (line.empty() || line[0] == ' '));
}

// "3: name(arguments)", "[bt] (3) library(name) [address]"
bool is_whole_native_frame(std::string_view line) {
  const bool starts =
      line.starts_with("[bt] (") || (is_digit(line[0]) && (line[1] == ':' || line[2] == ':'));
  return starts && line.size() < 600 && !contains(line, "\"") &&
         (line.back() == ')' || line.back() == ']' || line.ends_with(") const"));
}

class ExceptionParser {
 public:
  explicit ExceptionParser(Exception& exception) : exception_(exception) {}

  void add_line(std::string_view line) {
    const char* const start = line.data();
    line = trim(line);
    std::size_t indent = line.data() - start;
    if (indent > 0 && add_usual_line(line, indent)) return;
    if (line == "...") {
      exception_.elided = true;
      source_indent_ = kNone;
      return;
    }
    for (; !line.empty(); indent = 0) {
      const std::size_t used = add_part(line, indent);
      line = used == kNone ? "" : line.substr(used);
    }
  }

 private:
  // A fast path for ordinary stack lines. A frame with no colon cannot have an exception joined to
  // it.
  bool add_usual_line(std::string_view line, std::size_t indent) {
    if (line.size() < 8 || prefix_ + frame_offset_ > 0) return false;
    if (indent >= source_indent_ && source_indent_ > 1 && line[0] >= 'a' && line[0] <= 'z') {
      exception_.last_source = line;
      return true;
    }
    if (line.starts_with("File \"") && !contains(line, ":")) {
      exception_.frames.push_back(line);
      exception_.last_source = {};
      source_indent_ = is_digit(line.back()) && !contains(line, ", in ") ? kNone : indent + 1;
    } else if (in_trace_ && !in_notebook_ && is_whole_native_frame(line)) {
      source_indent_ = kNone;
    } else {
      return false;
    }
    exception_.last_frame = line;
    in_trace_ = true;
    in_notebook_ = false;
    return true;
  }

  // Each returns where something else starts on the same line, or npos.
  std::size_t add_part(std::string_view line, std::size_t indent) {
    if (is_bare_header(line)) {
      in_trace_ = true;
      source_indent_ = kNone;
      return kNone;
    }
    if (const std::optional<Frame> frame = parse_frame(line, in_trace_)) {
      return add_frame(*frame, line, indent);
    }
    if (is_compiler_excerpt(line)) return kNone;
    if (is_source(line, indent)) {
      if (line.front() != '^' && line.front() != '~') exception_.last_source = line;
      if (source_indent_ != 0) return kNone;
      source_indent_ = 1;
      return line.find("File \"", 1);
    }
    source_indent_ = kNone;
    in_notebook_ = false;
    const std::size_t next = line.find("File \"", 1);
    const std::string_view message = trim(line.substr(0, next));
    in_trace_ = message.ends_with("last):") || message.ends_with("Stack trace:");
    // Text before a frame on the same line is taken for an unknown prefix, such as a container's
    // name.
    frame_offset_ = next == kNone || contains(message, "last):") ? 0 : indent + next;
    if (frame_offset_ == 0 || find_exception(message) != kNone || message.size() > kMaxPrefix) {
      exception_.messages.push_back(message);
    }
    return next;
  }

  std::size_t add_frame(const Frame& frame, std::string_view line, std::size_t indent) {
    if (!frame.file.empty()) {
      exception_.frames.push_back(line);
      exception_.last_source = {};
    }
    in_trace_ = true;
    in_notebook_ = frame.in_notebook;
    const bool quotes_source = !frame.file.empty() && !frame.function.empty();
    source_indent_ = !quotes_source ? kNone : indent == 0 ? 0 : indent + 1;
    // Nothing is joined to a frame that ends with its function.
    std::size_t next = kNone;
    if (!quotes_source || frame.function.end() != line.end()) {
      next = line.find("File \"", 1);
      next = std::min(next, find_exception(line.substr(0, next)));
      if (next == 0) next = kNone;
      if (next != kNone) source_indent_ = kNone;
    }
    exception_.last_frame = trim(line.substr(0, next));
    prefix_ = std::exchange(frame_offset_, 0);
    return next;
  }

  bool is_source(std::string_view line, std::size_t indent) const {
    if (in_notebook_) return is_notebook_source(line);
    if (source_indent_ == kNone) return false;
    if (prefix_ > 0) {
      return line.size() + indent > prefix_ + 1 && prefix_ >= indent &&
             line.substr(prefix_ - indent, 2) == "  ";
    }
    if (indent > 0 && indent >= source_indent_) return true;
    // Forums drop indentation. Then the line after a frame is source, unless it is an exception.
    if (source_indent_ == 1) return line.front() == '^';
    return source_indent_ == 0 && find_exception(line) == kNone && !names_exception(line);
  }

  static constexpr std::size_t kMaxPrefix = 60;

  Exception& exception_;
  // The least indent of a quoted source line; npos if none can follow.
  std::size_t source_indent_ = kNone;
  std::size_t frame_offset_ = 0;
  std::size_t prefix_ = 0;  // the width of what stands before the current frame
  bool in_trace_ = false;
  bool in_notebook_ = false;
};

bool is_command_line(std::string_view line) { return line.starts_with("Command line: "); }

bool is_wrapper(std::string_view line) {
  if (line.starts_with("The above exception was") || is_command_line(line) ||
      line.starts_with("terminate called after") || line.ends_with("recent call last):") ||
      line.ends_with("recent call last)") || line.find_first_not_of("-=") == kNone) {
    return true;
  }
  if (line.ends_with("Error:") && line.find(' ') == kNone) return true;
  return line.ends_with("Stack trace:") || line.ends_with("entries:") ||
         ends_with_any(line, traceback_style().wrapper_line_ends);
}

// "error:", "fatal   :", "LLVM ERROR:"
bool is_tool_error(std::string_view line) {
  for (std::size_t at = line.find(':'); at != kNone; at = line.find(':', at + 1)) {
    std::string_view before = line.substr(0, at);
    while (before.ends_with(' ')) before.remove_suffix(1);
    if (before.size() < 5 || (before.size() > 5 && is_word_character(before[before.size() - 6])))
      continue;
    const std::string_view word = before.substr(before.size() - 5);
    if (word == "error" || word == "Error" || word == "ERROR" || word == "fatal") return true;
  }
  return false;
}

// GNU ld's errors lack the word "error", and the compiler's "error: ld returned 1" gives no cause.
bool is_linker_error(std::string_view line) {
  const bool is_linkers = contains(line, "/ld: ") || contains(line, "-ld: ") ||
                          line.starts_with("ld: ") || contains(line, ":(.");
  return is_linkers && !line.ends_with(':') && !contains(line, "warning: ");
}

}  // namespace

Frame Exception::origin() const {
  for (auto line = frames.rbegin(); line != frames.rend(); ++line) {
    const std::optional<Frame> frame = parse_frame(*line, true);
    if (frame && !is_plumbing(*frame)) return *frame;
  }
  return {};
}

void parse_exception(std::string_view text, Exception& exception) {
  exception.messages.clear();
  exception.frames.clear();
  exception = {text, std::move(exception.messages), std::move(exception.frames)};
  ExceptionParser parser(exception);
  while (!text.empty()) {
    const std::size_t end = text.find('\n');
    parser.add_line(text.substr(0, end));
    text = end == kNone ? "" : text.substr(end + 1);
  }
}

std::string_view take_exception(std::string_view& text) {
  constexpr std::string_view kLink = "During handling of the above exception";
  const std::string_view first = text.substr(0, text.find(kLink));
  text.remove_prefix(std::min(first.size() + kLink.size(), text.size()));
  skip(text, ", another exception occurred:");
  return first;
}

std::string_view innermost_message(const Lines& lines) {
  // A compiler's or linker's own error is more specific than the exception that wraps it.
  std::string_view exception;
  std::string_view other;
  for (const std::string_view line : lines) {
    if (is_wrapper(line)) continue;
    if (lines.size() > 1 && is_linker_error(line)) return line;
    if (lines.size() > 1 && is_tool_error(line)) return line;
    if (exception.empty() && (names_exception(line) || contains(line, "Check failed: "))) {
      exception = line;
    }
    if (other.empty()) other = line;
  }
  // If a compiler fails and prints nothing, the error holds only its command line.
  if (other.empty() && lines.size() > 1 && is_command_line(lines.back())) return lines.back();
  return exception.empty() ? other : exception;
}

}  // namespace tvtriage
