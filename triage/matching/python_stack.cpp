#include "triage/matching/python_stack.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/scanning.h"
#include "base/text.h"
#include "triage/matching/traceback.h"

namespace tvtriage {
namespace {

std::string_view module_in(std::string_view file) {
  for (const std::string_view end : {"/__init__.py", ".py"}) {
    if (file.ends_with(end)) file.remove_suffix(end.size());
  }
  return base_name(file);
}

bool only_passes_calls_on(std::string_view file) {
  const std::vector<std::string>& of_tuners = traceback_style().plumbing_files;
  return contains(file, "/hooks/tvtriage/") || file.starts_with("<frozen") ||
         std::find(of_tuners.begin(), of_tuners.end(), base_name(file)) != of_tuners.end();
}

}  // namespace

std::string whereabouts(std::string_view stack) {
  std::string place;
  std::string_view last_module;
  std::string_view imported;  // by the outermost import, which is the one that the script asked for
  for (std::string_view line : split_lines(stack)) {
    if (!skip(line, "  File \"")) continue;
    const std::string_view file = line.substr(0, line.find("\", line "));
    line.remove_prefix(file.size());
    skip(line, "\", line ");
    const std::string_view number = line.substr(0, line.find(' '));
    const std::string_view function = line.substr(line.rfind(' ') + 1);
    if (function == "<module>") last_module = module_in(file);
    if (file.starts_with("<frozen importlib")) imported = last_module;
    if (place.empty() && !only_passes_calls_on(file))
      place = fmt::format(", in {} ({}:{})", function, base_name(file), number);
  }
  return clip(imported.empty() ? place : fmt::format(", while importing {}", imported), 200);
}

}  // namespace tvtriage
