#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/file.h"
#include "bundle/records.h"
#include "capture/journal.h"

namespace tvtriage {

// The private folder through which the hooks reach capture. It outlives a capture that is killed.
//   hooks/        the Python, first on the command's PYTHONPATH
//   events.jsonl  one event to a line
//   logs.jsonl    the lines of device logs
//   files/        binary attachments of events
//   kept/         the targets of those three links; closing the spool points the links elsewhere
//   jobs/         which candidate each worker has been given
//   output/       what each has printed for it so far
//   extractions/  the batch that the cost model is scoring
//   owners/       the ids of the processes that may yet write
//   stacks.txt    where a Python writes its stack when capture asks for it
//   claim         the run's uid and its bundle's path; touched while someone reads the spool
//   ending        how the command ended
//   drained       how much of each journal was stored when the run was last finished
// Only the holder of the bundle's WriteLock reads it.
class Spool {
 public:
  Spool();
  // Nothing unless `run`'s spool is here, is this user's, and belongs to `bundle`.
  static std::unique_ptr<Spool> of(const Run& run, const fs::path& bundle);
  // Nothing unless it is a spool of this user's.
  static std::unique_ptr<Spool> at(const fs::path& folder);
  Spool(const Spool&) = delete;
  Spool& operator=(const Spool&) = delete;
  ~Spool();

  const fs::path& path() const { return path_; }
  void claim(const std::string& uid, const fs::path& bundle);
  const std::string& run_uid() const { return uid_; }
  const fs::path& bundle() const { return bundle_; }
  // Tells the hooks that their events are being taken off the disk.
  void note_reading() const;
  // Whether the folder stays when this object goes.
  void keep(bool kept) { kept_ = kept; }

  // What the command's environment needs for its Python processes to load the hooks.
  std::map<std::string, std::string> variables() const;
  void add_owner(pid_t process) const;
  bool has_living_owner() const;

  // An owner, or any other process that the command has left behind and that may yet begin to tune.
  bool has_possible_writer();

  const Journal& events() const { return events_; }
  const Journal& logs() const { return logs_; }
  // The bytes that wait to be read.
  std::uint64_t backlog(const SpoolProgress& read) const;
  // Puts back what a cleaner of temporary files has removed. True if events may have been lost.
  bool repair(const SpoolProgress& read);

  // These leave a note for a later reader, if the disk has room.
  void note_ending(const ProcessEnd& ending, bool interrupted) const;
  void note_drained(const SpoolProgress& read) const;
  // Sets the run's `ending` and `interrupted` from such a note, if there is one.
  void read_ending(Run& run) const;
  std::optional<SpoolProgress> drained() const;

  void append_to_logs(std::string_view lines) const;
  fs::path attachment(std::string_view name) const;
  // Discards whatever is written from now on, so that a spool with no reader cannot fill the disk.
  void close() const;
  void reopen() const;
  bool is_closed() const;

  bool python_started() const;
  std::vector<fs::path> unfinished_extractions() const;
  // Each is named by a candidate's key, a space and a file's name.
  std::vector<fs::path> unfinished_output() const;

 private:
  Spool(fs::path path, bool kept);

  void write_note(const char* name, const Json& note) const;
  Json read_note(const char* name) const;

  fs::path path_;
  Journal events_;
  Journal logs_;
  std::string uid_;
  fs::path bundle_;
  pid_t last_seen_writer_ = 0;
  bool kept_ = false;
};

}  // namespace tvtriage
