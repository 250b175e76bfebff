#pragma once

#include <string>
#include <vector>
#include "triage/inputs/input_files.h"

namespace tvtriage {

// A log as plain UTF-8, however it was saved.
struct LogText {
  std::string name;
  std::string text;
  bool is_cut = false;

  void keep_ends(std::size_t size);
};

// Reads the logs among the `files` of `input`, keeping about `limit` bytes in all. A folder's
// unreadable or binary files are listed in `skipped`. Throws Error if there is no log.
std::vector<LogText> read_logs(const std::string& input, const InputFiles& files, std::size_t limit,
                               std::vector<std::string>& skipped);

}  // namespace tvtriage
