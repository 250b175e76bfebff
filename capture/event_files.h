#pragma once

#include <map>
#include <unordered_map>
#include <vector>

#include "bundle/bundle.h"
#include "capture/event.h"
#include "capture/spool.h"

namespace tvtriage {

// Moves the `files` of events into the bundle. One that cannot be read throws BadEvent.
class EventFiles {
 public:
  EventFiles(Bundle& bundle, const Spool& spool) : bundle_(bundle), spool_(spool) {}

  std::string content_of(const EventFile& file);
  void store(const Event& event, Task& task);
  void store(const Event& event, Candidate& candidate);
  // Saves a server's error for a failed load, to add to the error of the candidate with that
  // artifact.
  void note_load_error(const Event& event);

  // Deletes the spool files that were read. Call after the bundle has committed them.
  void remove_attachments();
  // Call after files were removed from the bundle, so that none is used as a compression base.
  void forget_compression_bases() { compression_bases_.clear(); }

 private:
  void store(const Event& event, std::int64_t task, Files& files, std::string_view servers_error);

  Bundle& bundle_;
  const Spool& spool_;
  std::vector<fs::path> used_attachments_;
  std::unordered_map<std::string, std::string> load_errors_;  // by the artifact's hash
  // The first file of each kind in each task, which later ones are compressed against.
  std::map<std::int64_t, Files> compression_bases_;
};

// Empty if it has none.
std::string artifact_hash(const Candidate& candidate);

}  // namespace tvtriage
