#include "capture/recording.h"

#include "base/host.h"
#include "base/text.h"
#include "base/time_stamp.h"
#include "bundle/digest.h"
#include "bundle/log_lines.h"
#include "bundle/tuner.h"
#include "capture/crash_probe.h"
#include "capture/python_stacks.h"
#include "capture/wrapped_command.h"

namespace tvtriage {
namespace {

constexpr auto kDrainInterval = std::chrono::milliseconds(500);
constexpr auto kTimeToStop = std::chrono::seconds(10);
constexpr double kLeastMatchInterval = 3;
constexpr double kPauseAfterFailure = 5;
constexpr double kRestPerMatchTime = 50;
constexpr std::uint64_t kRoomLeftToTheRun = 16 * kMiB;

Run new_run(const RecordingOptions& options) {
  std::error_code ignored;
  Run run{.uid = random_key().substr(0, 32),
          .tvtriage_version = TVTRIAGE_VERSION,
          .command = options.command,
          .directory = fs::current_path(ignored),
          .started = seconds_since_1970(),
          .trimming = {.max_size = options.max_size},
          .environment = options.environment};
  run.environment["host"] = describe_host();
  return run;
}

// A shell reports its child's death by a signal as 128 + the signal. SIGKILL does not count, since
// the out-of-memory killer sends it.
bool was_stopped_on_purpose(ExitStatus status) {
  const int signal = status.signal != 0 ? status.signal : status.code - 128;
  return signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT;
}

}  // namespace

Recording::Recording(OutputBundle& output, const RecordingOptions& options)
    : output_(output), options_(options), stall_watch_(options.stall_seconds) {
  Run run = new_run(options);
  spool_.claim(run.uid, output.path());
  recorder_.emplace(output.bundle(), spool_, std::move(run), Sealer::load_or_create(),
                    options.analysis);
  draining_ = std::async(std::launch::async, [this] { drain_until_stopped(); });
}

void Recording::set_command(pid_t command) {
  command_ = command;
  if (command != 0) spool_.add_owner(command);
}

void Recording::finish(ExitStatus status) {
  stop();
  draining_.get();
  try {
    if (!recorder_) resume();
    drain();
    if (!recorder_->run().stopped_early && !was_stopped_on_purpose(status))
      find_cost_model_culprits();
    if (WrappedCommand::was_interrupted()) recorder_->note_interrupted();
    recorder_->note_ending(process_end_of(status));
    for (const Deadline grace(1); spool_.has_living_owner() && !grace.passed();)
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    if (!spool_.has_living_owner()) return recorder_->finish();
    recorder_->drain_logs();
    spool_.keep(true);
    options_.notify(
        "the command has left a tuner running; the next command that opens the bundle adds the "
        "rest");
  } catch (const std::exception& error) {
    spool_.close();
    spool_.keep(true);
    options_.notify(fmt::format(
        "the bundle is incomplete: {}; the next command that opens it adds the rest from {}",
        error.what(), spool_.path().native()));
  }
}

void Recording::stop() {
  if (!std::exchange(stopped_, true)) stop_.set_value();
}

void Recording::restore_bundle() {
  if (output_.restore_if_removed()) spool_.claim(output_.bundle().runs().at(0).uid, output_.path());
}

void Recording::drain() {
  restore_bundle();
  recorder_->drain();
}

// Throws when a disk is nearly full, to leave the remaining space to the run's own builds and logs.
void Recording::check_room() const {
  for (const fs::path& path : {output_.path(), spool_.path()}) {
    std::error_code failed;
    const fs::space_info space = fs::space(path, failed);
    if (!failed && space.capacity > 0 &&
        space.available < std::min<std::uint64_t>(kRoomLeftToTheRun, space.capacity / 10))
      throw Error("{}: only {} left on its disk", path.native(), size_text(space.available));
  }
}

bool Recording::is_stop_wanted() {
  bool wanted = false;
  for (const std::vector<std::int64_t>& batch : recorder_->take_finished_batches()) {
    try {
      wanted = wanted || options_.on_batch(output_.bundle(), batch);
    } catch (const std::exception& error) {
      recorder_->add_gap(fmt::format("an early warning ({})", error.what()));
    }
  }
  return wanted;
}

// Returns true if the command should be stopped.
bool Recording::watch_for_stall(double seconds) {
  // What a run does on its way out is no sign that it has recovered.
  if (WrappedCommand::is_being_stopped()) return false;
  const Activity& activity = recorder_->current_activity();
  const Run& run = recorder_->run();
  const bool is_tuning = !activity.steps.empty() || !activity.tuner_calls.empty() ||
                         (recorder_->has_tasks() && !recorder_->has_candidates());
  // A server, a notebook or a prompt may stand idle.
  const bool is_starting = !recorder_->has_tasks() && tuner_of(run) != nullptr && !has_logs(run) &&
                           member(member(run.environment, "python"), "interactive") != true;
  const auto use = [this] { return processor_seconds(process_tree(command_)); };
  std::optional<Stall> stall =
      stall_watch_.check({activity, is_tuning || is_starting, is_tuning, use}, seconds);
  if (!stall_watch_.is_stalled()) recorder_->end_stall();
  if (!stall) return false;
  record_stall(std::move(*stall));
  try {
    return options_.on_stall(output_.bundle(), run);
  } catch (const std::exception& error) {
    recorder_->add_gap(fmt::format("the warning of a stall ({})", error.what()));
    return false;
  }
}

void Recording::record_stall(Stall stall) {
  stall.since = seconds_since_1970() - stall.seconds;
  const std::string stack = python_stack(spool_, command_, stall.process);
  try {
    if (!stall.tracker.empty()) stall.pools = options_.ask_tracker(recorder_->run(), stall.tracker);
  } catch (const Error& error) {
    stall.tracker_error = error.what();
  }
  recorder_->add_stall(std::move(stall), stack);
}

// SIGINT first, as from Ctrl-C, so that the script's own clean-up runs.
void Recording::stop_command() {
  recorder_->note_stopped_early();
  for (const int signal : {SIGINT, SIGTERM, SIGKILL}) {
    signal_process_tree(command_, signal);
    if (stop_signal_.wait_for(kTimeToStop) == std::future_status::ready) return;
  }
}

void Recording::resume() {
  restore_bundle();
  recorder_.emplace(output_.bundle(), spool_, output_.bundle().runs().at(0), Sealer::load(),
                    options_.analysis);
  recorder_->note_lost_events();
}

void Recording::drain_until_stopped() {
  // Log matching reads the whole run, so it is done less often as the run grows.
  const Deadline whole_run(0);
  Deadline next_match(kLeastMatchInterval);
  Deadline next_try(0);
  Deadline since_watch(0);
  bool has_warned = false;
  while (stop_signal_.wait_for(kDrainInterval) == std::future_status::timeout) {
    if (!next_try.passed()) continue;
    try {
      check_room();
      if (!recorder_) resume();
      drain();
      if (spool_.is_closed()) spool_.reopen();
      if (next_match.passed()) {
        const Deadline matching(0);
        recorder_->drain_logs();
        next_match = Deadline(std::max({kLeastMatchInterval, kRestPerMatchTime * matching.elapsed(),
                                        whole_run.elapsed() / kRestPerMatchTime}));
      }
      const double seconds = std::exchange(since_watch, Deadline(0)).elapsed();
      if (!recorder_->run().stopped_early && (is_stop_wanted() || watch_for_stall(seconds)))
        stop_command();
    } catch (const std::exception& error) {
      spool_.close();
      recorder_.reset();
      next_try = Deadline(kPauseAfterFailure);
      if (!std::exchange(has_warned, true))
        options_.notify(
            fmt::format("recording stopped early, and the run goes on: {}", error.what()));
    }
  }
}

void Recording::find_cost_model_culprits() {
  for (const fs::path& batch : spool_.unfinished_extractions()) {
    options_.notify(
        "the tuner died in the cost model; looking for the candidate (Ctrl-C skips this)");
    std::string failure;
    try {
      probe_cost_model_crash(spool_, batch, WrappedCommand::stop_requested);
    } catch (const Error& error) {
      failure = error.what();
    }
    drain();
    if (failure.empty() && !recorder_->run().ending_explained)
      failure = "the tuner died while extracting features, but no candidate fails there alone";
    if (!failure.empty()) recorder_->add_gap("which candidate crashed the cost model: " + failure);
  }
}

}  // namespace tvtriage
