#pragma once

#include <string_view>

// Recognises what people paste around an error. Each takes a line with no indentation.
namespace tvtriage {

// Source code that quotes a message.
bool looks_like_code(std::string_view line);

// A shell's prompt, or the reporter's own words.
bool is_prompt_or_prose(std::string_view line);

// A built-in Python exception whose message always fits on one line.
bool is_whole_exception(std::string_view line);

}  // namespace tvtriage
