#pragma once

#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "bundle/bundle.h"
#include "bundle/seal.h"
#include "capture/spool.h"

namespace tvtriage {

// Turns the hooks' events into the records of one run.
class Recorder {
 public:
  Recorder(Bundle& bundle, const Spool& spool, Run run, std::optional<Sealer> sealer);

  // Moves every waiting event into the bundle. A bad event becomes a gap; an Error means that
  // the bundle cannot be written.
  void drain();
  // The candidates of each batch in which all have an outcome by now. Each batch is given once.
  std::vector<std::vector<std::int64_t>> take_finished_batches();
  void note_stopped_early() { run_.stopped_early = true; }
  bool stopped_early() const { return run_.stopped_early; }
  void add_gap(const std::string& text);
  bool ending_explained() const { return run_.ending_explained; }
  void finish(const Ending& ending);

 private:
  struct Known {
    std::int64_t number = 0;
    std::optional<double> step_began;
  };

  void apply(const Json& event);
  void add_environment(const Json& event);
  void add_error(const Json& event);
  void add_task(const Json& event);
  void add_candidate(const Json& event);
  void add_batch(const Json& event);
  void update_candidate(std::string_view kind, const Json& event);
  void store_files(const Json& event, std::int64_t task, Files& files);
  void write_changes();

  Bundle& bundle_;
  const Spool& spool_;
  Run run_;
  std::optional<Sealer> sealer_;
  bool environment_is_tuners_ = false;
  std::unordered_map<std::string, std::int64_t> task_ids_;
  std::map<std::int64_t, Task> tasks_;
  std::unordered_map<std::string, Known> candidates_;
  std::map<std::int64_t, Candidate> changed_;
  std::vector<std::vector<std::int64_t>> open_batches_;
  std::unordered_set<std::int64_t> finished_;
  // The first file of each name in each task, which later ones are compressed against.
  std::map<std::int64_t, Files> first_files_;
};

double seconds_since_1970();

}  // namespace tvtriage
