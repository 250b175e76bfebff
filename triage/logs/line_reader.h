#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <deque>
#include <map>
#include "base/file.h"
#include "triage/logs/byte_source.h"
#include "triage/logs/launchers.h"
#include "triage/logs/plain_bytes.h"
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
  bool has_error_level = false;
};

// Reads lines as their program printed them, undoing wrapping, escapes and prefixes. Where a
// launcher has mixed the lines of several processes, it reads one process after another.
class LineReader {
 public:
  // A longer line is read in pieces.
  static constexpr std::size_t kMaxLineLength = 4 * kMiB;

  LineReader(ByteSource& source, Wrapping wrapping);

  // False at the end of a process's lines. The text is valid until the next call.
  bool next(Line& line);
  // Call at that end. False if there are no more lines.
  bool next_process();
  // A fast path for tracebacks: returns a run of indented lines that need no cleaning as one text.
  bool next_indented(Line& lines);
  // A fast path for long listings: drops the lines that need no cleaning, while `is_unwanted`
  // holds.
  template <typename IsUnwanted>
  void skip_while(IsUnwanted is_unwanted) {
    if (!can_read_in_bulk()) return;
    for (std::size_t size = 0; (size = count_plain_bytes(unread_)) < unread_.size() &&
                               unread_[size] == '\n' && is_unwanted(unread_.substr(0, size));
         ++line_feeds_)
      unread_.remove_prefix(size + 1);
  }

 private:
  using HeldLines = std::deque<std::pair<std::int64_t, std::string>>;  // with their numbers

  bool can_read_in_bulk() const {
    return pieces_.empty() && wrapping_.width == 0 && !launchers_.found_any() && !replayed_;
  }
  bool next_raw(std::string_view& text, bool& plain);
  bool next_stored(std::string_view& text, bool& plain);
  bool next_held(std::string_view& text, bool& plain);
  bool take_launchers_line(std::string_view& text);
  bool next_unwrapped(std::string_view& text);
  bool refill();
  std::string_view take_piece();
  std::string_view cleaned(std::string_view text);

  ByteSource& source_;
  Wrapping wrapping_;
  std::string buffer_;
  bool has_service_names_;
  LauncherPrefixes launchers_;
  std::optional<std::string> first_process_;  // its lines are read as they come
  std::map<std::string, HeldLines, std::less<>> held_by_process_;
  std::size_t held_bytes_ = 0;
  std::optional<HeldLines> replayed_;  // the process that is being read, if it was held
  std::string partial_;                // the start of a line that was stored in parts
  std::string assembled_;
  bool has_ended_ = false;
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
