#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>

#include "bundle/bundle.h"
#include "bundle/seal.h"
#include "capture/activity.h"
#include "capture/event_files.h"
#include "capture/size_limit.h"
#include "capture/spool.h"

namespace tvtriage {

// Callbacks by which triage adds to a bundle while it is written. Either may be empty.
struct Analysis {
  std::function<Json(const Bundle&, const Task&, const Candidate&)> measure_resources;
  std::function<void(Bundle&)> match_logs;
};

constexpr std::string_view kSpoolWasClosed = "while the temporary disk was nearly full";

// Turns the hooks' events into the records of one run. The read offset is saved in the same
// transaction as the records, so that a later Recorder can resume from there.
class Recorder {
 public:
  // Resumes from what the bundle already holds of `run`.
  Recorder(Bundle& bundle, const Spool& spool, Run run, std::optional<Sealer> sealer,
           Analysis analysis = {});

  // Moves the waiting events into the bundle. A bad event becomes a gap; an Error means that the
  // bundle cannot be written, and that this object is of no more use.
  void drain(bool writers_gone = false);
  // The same for log lines, which are then matched to candidates.
  void drain_logs(bool writers_gone = false);
  // The candidate numbers of each batch that has finished since the last call. The last few
  // candidates that belong to none count as one.
  std::vector<std::vector<std::int64_t>> take_finished_batches();
  void note_stopped_early() {
    commit([&] { run_.stopped_early = true; });
  }
  const Activity& current_activity() {
    activity_.forget_dead_processes();
    return activity_;
  }
  bool has_tasks() const { return !tasks_.empty(); }
  bool has_candidates() const { return finished_.size() > 1; }
  // A step that is past its limit fails its candidate, until the tuner says otherwise.
  void add_stall(Stall stall, std::string_view stack);
  // Does nothing unless the last stall is still open.
  void end_stall();
  void add_gap(const std::string& text);
  const Run& run() const { return run_; }
  // Records that events were lost. `when` completes "some events, ".
  void note_loss(const std::string& when);
  void note_ending(const ProcessEnd& ending, bool interrupted);
  // Stores everything left in the spool, and detaches the run from it.
  void finish();

 private:
  struct Known {
    std::int64_t number = 0;
    double step_began = 0;
    bool is_alias = false;  // this key is a custom runner's upload of an already known candidate
  };

  void load_from_bundle();
  Event without_lost_files(Event event);
  void apply(const Event& event);
  void add_environment(const Event& event);
  void add_error(const Event& event);
  void add_run_error(const FileRef& text);
  void add_wait(const Event& event);
  void add_task(const Event& event);
  void add_settings(const Event& event);
  void add_candidate(const Event& event);
  void add_upload(const Event& event);
  void add_batch(const Event& event);
  void add_unfinished_output();
  void settle_ending();
  void blame_for_crash(const ProcessEnd& crash);
  void close_step(std::int64_t number, double now);
  void update_candidate(const Event& event);
  Task& task_of(const Event& event);
  Candidate& candidate_to_change(std::int64_t number);
  void note_state(const Candidate& candidate);
  void commit(const std::function<void()>& change);
  void match_logs();

  Bundle& bundle_;
  const Spool& spool_;
  EventFiles files_;
  const Journal& events_;
  const Journal& logs_;
  Run run_;
  std::optional<Sealer> sealer_;
  Analysis analysis_;
  SizeLimit size_limit_;
  bool environment_is_tuners_ = false;
  bool matching_is_due_ = false;
  bool logs_await_matching_ = false;  // while true, --max-size drops nothing
  std::unordered_map<std::string, std::int64_t> task_ids_;
  std::map<std::int64_t, Task> tasks_;
  std::unordered_map<std::string, Known> candidates_;
  std::vector<bool> finished_ = {true};  // by number
  std::map<std::int64_t, std::int64_t> first_of_task_;
  std::map<std::int64_t, Candidate> changed_;
  std::vector<std::vector<std::int64_t>> open_batches_;
  std::deque<std::int64_t> unbatched_;  // the last few that finished
  Activity activity_;
  // Built candidates by artifact hash, for matching uploads to them.
  std::unordered_map<std::string, std::deque<std::int64_t>> built_by_hash_;
};

}  // namespace tvtriage
