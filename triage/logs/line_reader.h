#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/file.h"
#include "triage/logs/byte_source.h"
#include "triage/logs/wrapping.h"

namespace tvtriage {

struct Line {
  std::string_view text;
  std::int64_t number = 0;  // in the file, where several lines may have been one
  int stamps = 0;           // time stamps that stood before it
};

// The lines of a text as its program printed them.
class LineReader {
 public:
  // A longer line is read in pieces.
  static constexpr std::size_t kMaxLineLength = 4 * kMiB;

  LineReader(ByteSource& source, Wrapping wrapping);

  // False at the end. The text is valid until the next call.
  bool next(Line& line);
  // Takes some of the indented lines that come next, if they need no cleaning, as one text.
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
  std::string_view unread_;  // of the buffer
  std::string_view pieces_;  // what is left of a stored line that held several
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
