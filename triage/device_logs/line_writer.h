#pragma once

#include <map>

#include "bundle/bundle.h"

namespace tvtriage {

// Appends log lines to their candidates' files, in a way that can be undone. Call in a transaction.
class LineWriter {
 public:
  struct Change {
    std::int64_t candidate = 0;
    std::string source;
    std::optional<FileRef> before;
  };
  using Changes = std::vector<Change>;

  void add(Bundle& bundle, const std::string& source, std::int64_t candidate,
           std::string_view prefix, std::string_view line);
  // Stores all that was added. Returns what has changed since the last call.
  Changes flush(Bundle& bundle);
  // Later changes must have been undone already.
  void undo(Bundle& bundle, const Changes& changes);

 private:
  struct File {
    std::string text;
    std::int64_t last_use = 0;
  };
  using OpenFiles = std::map<std::pair<std::int64_t, std::string>, File>;

  void write(Bundle& bundle, OpenFiles::iterator file);

  OpenFiles open_;
  std::map<std::string, std::vector<bool>> written_;  // by source and candidate
  Files first_;
  Changes changes_;
  std::int64_t lines_added_ = 0;
};

}  // namespace tvtriage
