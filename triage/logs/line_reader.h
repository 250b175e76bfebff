#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/file.h"
#include "triage/logs/byte_source.h"
#include "triage/logs/wrapping.h"

namespace tvtriage {

// A quick test for a line of JSON, the form in which tuners store their results.
inline bool may_be_record(std::string_view line) {
  return line.size() > 12 &&
         (line[0] == '{' ? line[1] == '"' : line[0] == '[' && line.ends_with("]"));
}

struct Line {
  std::string_view text;
  std::int64_t number = 0;  // in the file; lines unescaped from one stored line share it
  int stamps = 0;           // how many time stamps were removed from its start
};

// Reads lines as their program printed them, undoing wrapping, escapes and prefixes.
class LineReader {
 public:
  // A longer line is read in pieces.
  static constexpr std::size_t kMaxLineLength = 4 * kMiB;

  LineReader(ByteSource& source, Wrapping wrapping);

  // False at the end. The text is valid until the next call.
  bool next(Line& line);
  // A fast path for tracebacks: returns a run of indented lines that need no cleaning as one text.
  bool next_indented(Line& lines);

 private:
  bool next_stored(std::string_view& text, bool& plain);
  bool next_unwrapped(std::string_view& text);
  bool refill();
  std::string_view take_piece();
  std::string_view cleaned(std::string_view text);

  ByteSource& source_;
  Wrapping wrapping_;
  std::string buffer_;
  bool has_service_names_;
  std::string_view unread_;  // the part of `buffer_` not yet returned
  std::string_view pieces_;  // the rest of a stored line that cleaning split into several
  std::string joined_;
  std::string ahead_;  // the line after `joined_`
  bool has_ahead_ = false;
  std::string unescaped_;
  std::string simplified_;
  std::int64_t line_feeds_ = 0;
  std::int64_t stored_number_ = 0;
  std::int64_t number_ = 0;
  bool escaped_ = false;
  bool after_frame_ = false;
};

}  // namespace tvtriage
