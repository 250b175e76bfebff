#pragma once

#include <string_view>
#include <vector>

// The structure of what Python and TVM print for an error.
namespace tvtriage {

using Lines = std::vector<std::string_view>;

// The lines that say something: no stack frames, nor the source code quoted under them.
Lines message_lines(std::string_view text);

// The message lines of each exception, oldest first. A later one was raised while the one before
// was being handled, and is often only a failed clean-up.
std::vector<Lines> exception_chain(std::string_view text);

// The line that best says what went wrong, without TVM's wrappers; empty if none does.
std::string_view innermost_message(const Lines& lines);

}  // namespace tvtriage
