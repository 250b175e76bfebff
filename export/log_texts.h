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

  // Cuts the middle down to about `size`, but for the surroundings of each of `wanted`.
  void keep_ends(std::size_t size, const std::vector<std::string>& wanted = {});
};

// Cuts the longest logs to one length, so that all together have about `limit` bytes.
void share_room(std::vector<LogText>& logs, std::size_t limit,
                const std::vector<std::string>& wanted = {});

// Reads the logs among the `files` of `input`, keeping about `limit` bytes in all. A folder's
// unreadable or binary files are listed in `skipped`. Throws Error if there is no log.
std::vector<LogText> read_logs(const std::string& input, const InputFiles& files, std::size_t limit,
                               std::vector<std::string>& skipped,
                               const std::vector<std::string>& wanted = {});

}  // namespace tvtriage
