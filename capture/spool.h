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
//   claim         the run's uid and its bundle's path; locked by whoever reads the spool
class Spool {
 public:
  Spool();
  // Nothing unless `run`'s spool is here, is this user's, belongs to `bundle` and has no reader.
  static std::unique_ptr<Spool> take_over(const Run& run, const fs::path& bundle);
  static bool exists_for(const Run& run);
  Spool(const Spool&) = delete;
  Spool& operator=(const Spool&) = delete;
  ~Spool();

  const fs::path& path() const { return path_; }
  void claim(const std::string& uid, const fs::path& bundle) const;
  // Whether the folder stays when this object goes.
  void keep(bool kept) { kept_ = kept; }

  // What the command's environment needs for its Python processes to load the hooks.
  std::map<std::string, std::string> variables() const;
  void add_owner(pid_t process) const;
  bool has_living_owner() const;

  Journal events() const { return Journal(path_ / "kept/events.jsonl"); }
  Journal logs() const { return Journal(path_ / "kept/logs.jsonl"); }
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
  Spool(fs::path path, Fd claim) : path_(std::move(path)), claim_(std::move(claim)), kept_(true) {}

  fs::path path_;
  Fd claim_;
  bool kept_ = false;
};

}  // namespace tvtriage
