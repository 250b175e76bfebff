#pragma once

#include <string>
#include <string_view>

// Undoes what happens to a line between the program that printed it and the file that we read.
namespace tvtriage {

// Turns the escapes of a repr or a JSON string back into what they stand for. Windows paths stay.
void unescape(std::string_view line, std::string& out);

// Drops colour codes, bold marks and invisible characters, straightens quotes and dashes, and
// turns each carriage return into a line feed.
void simplify(std::string_view line, std::string& out);

}  // namespace tvtriage
