#pragma once

#include <string_view>

namespace tvtriage {

// Removes time stamps, logcat's columns, Markdown's quotes and fences and pytest's margin.
// Keeps indentation. Returns how many time stamps there were.
int strip_margins(std::string_view& line);

}  // namespace tvtriage
