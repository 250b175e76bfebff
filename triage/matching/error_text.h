#pragma once

#include <string_view>
#include <vector>

#include "triage/matching/traceback.h"

// The structure of the text of an error.
namespace tvtriage {

using Lines = std::vector<std::string_view>;

struct Exception {
  std::string_view text;
  Lines messages;  // all lines except frames and the source quoted under them
  Lines frames;    // those with a file
  std::string_view last_frame;
  std::string_view last_source;  // quoted under the last frame
  bool elided = false;           // a line of "..." stands for a part of it

  // The innermost frame outside the internals of Python and the tuners.
  Frame origin() const;
};

// One exception, even if its lines have been joined or have lost their indentation.
void parse_exception(std::string_view text, Exception& exception);

// Removes the first exception of a chain from `text` and returns it. A later one was raised while
// the one before was being handled, and is often only a failed clean-up.
std::string_view take_exception(std::string_view& text);

// The line that best says what went wrong, leaving out lines that only pass an error on; empty if
// none does.
std::string_view innermost_message(const Lines& lines);

}  // namespace tvtriage
