#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/embedded.h"
#include "base/file.h"
#include "base/json.h"

namespace tvtriage {

std::span<const EmbeddedFile> hook_files();

// The private folder through which the hooks reach capture:
//   hooks/        the Python, first on the command's PYTHONPATH
//   events/       one JSON file an event, named by time and renamed into place when whole
//   files/        binary attachments of events
//   jobs/         which candidate each worker has in hand
//   extractions/  the batch that the cost model has in hand
class Spool {
 public:
  Spool();

  // What the command's environment needs for its Python processes to load the hooks.
  std::map<std::string, std::string> variables() const;

  // Oldest first, and never an event without those that led to it.
  std::vector<fs::path> waiting_events() const;
  // The content of one entry of an event's `files`. An attachment can be taken once.
  std::string take_file(const Json& entry) const;
  // Makes the hooks' writes fail, so that they do not fill a disk that nobody drains.
  void refuse_events() const;

  bool python_started() const;
  std::vector<fs::path> unfinished_extractions() const;

 private:
  TempDir folder_;
};

}  // namespace tvtriage
