#include "cli/terminal.h"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <iostream>

#include "base/error.h"
#include "base/text.h"

namespace tvtriage::cli {

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw Error("standard output: {}", errno_text());
  }
}

void print_json(const Json& report) { print(dump_json(report, 2) + "\n"); }

void print_aside(std::string_view text) noexcept {
  std::fwrite(text.data(), 1, text.size(), stderr);
}

void warn(std::string_view message) noexcept {
  print_aside("tvtriage: " + printable_line(message) + "\n");
}

Style style_of(int stream) {
  const char* no_colour = std::getenv("NO_COLOR");
  const char* terminal = std::getenv("TERM");
  const bool refused = no_colour != nullptr && *no_colour != '\0';
  const bool dumb = terminal == nullptr || std::string_view(terminal) == "dumb";
  return {.colour = ::isatty(stream) == 1 && !refused && !dumb};
}

bool confirm(std::string_view question) {
  if (::isatty(STDIN_FILENO) != 1 || ::isatty(STDERR_FILENO) != 1) return false;
  print_aside(printable_line(question) + " [y/N] ");
  std::string line;
  std::getline(std::cin, line);
  const std::string_view answer = trim(line);
  return answer == "y" || answer == "Y" || answer == "yes" || answer == "Yes" || answer == "YES";
}

}  // namespace tvtriage::cli
