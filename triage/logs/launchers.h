// What job launchers and container runtimes put around each line that a program prints.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tvtriage {

class LauncherPrefixes {
 public:
  struct Stripped {
    std::string_view text;
    std::string_view process;  // such as a rank; empty if the lines of all are to be read together
    bool is_partial = false;   // the next line goes on with it
  };

  // Looks for the forms that the start of the file has.
  explicit LauncherPrefixes(std::string_view sample);

  bool found_any() const { return !forms_.empty(); }
  // PyTorch and Ray mark only some lines, so theirs may first appear late in a file.
  bool may_match(std::string_view line) const {
    return found_any() || line.starts_with("[rank") || line.starts_with('(') ||
           line.starts_with('\x1b');
  }
  // Nothing if the line has no prefix. The result is valid until the next call.
  std::optional<Stripped> strip(std::string_view line);

 private:
  std::vector<std::size_t> forms_;
  std::string decoded_;
};

}  // namespace tvtriage
