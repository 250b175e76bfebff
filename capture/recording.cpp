#include "capture/recording.h"

#include "base/host.h"
#include "base/process_table.h"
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
    : output_(output),
      options_(options),
      intake_(spool_, output, new_run(options), options.analysis, options.notify),
      keeper_(options.keeper_command, spool_),
      stall_watch_(options.stall_seconds) {
  draining_ = std::async(std::launch::async, [this] { drain_until_stopped(); });
}

void Recording::set_command(pid_t command) {
  command_ = command != 0 && options_.process != 0 ? options_.process : command;
  if (command != 0) spool_.add_owner(command);
}

void Recording::finish(ExitStatus status) {
  stop();
  draining_.get();
  bool is_left_to_keeper = true;
  try {
    if (!intake_.catch_up().run().stopped_early && !was_stopped_on_purpose(status))
      find_cost_model_culprits();
    // Workers often outlive their tuner by a moment.
    bool has_writers = spool_.has_possible_writer();
    for (const Deadline grace(1); has_writers && !grace.passed();) {
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
      has_writers = spool_.has_possible_writer();
    }
    Recorder& recorder = intake_.catch_up();
    recorder.note_ending(process_end_of(status), WrappedCommand::was_interrupted());
    if (has_writers && is_still_tuning(spool_, recorder)) {
      recorder.drain_logs();
      options_.notify("the command has left a tuner running; recording goes on in the background");
    } else {
      recorder.finish();
      is_left_to_keeper = has_writers;
      // A process that goes on keeps its idle workers, which is no news.
      if (has_writers && options_.process == 0)
        options_.notify("the command has left processes running; if they tune, that is added");
    }
  } catch (const std::exception& error) {
    options_.notify(fmt::format(
        "the bundle is incomplete: {}; the next command that opens it adds the rest from {}",
        error.what(), spool_.path().native()));
  }
  spool_.keep(is_left_to_keeper);
  if (is_left_to_keeper) keeper_.leave_running();
}

void Recording::stop() {
  if (!std::exchange(stopped_, true)) stop_.set_value();
}

bool Recording::is_stop_wanted(Recorder& recorder) {
  bool wanted = false;
  for (const std::vector<std::int64_t>& batch : recorder.take_finished_batches()) {
    try {
      wanted = wanted || options_.on_batch(output_.bundle(), batch);
    } catch (const std::exception& error) {
      recorder.add_gap(fmt::format("an early warning ({})", error.what()));
    }
  }
  return wanted;
}

// Returns true if the command should be stopped.
bool Recording::watch_for_stall(Recorder& recorder, double seconds) {
  // What a run does on its way out is no sign that it has recovered.
  if (WrappedCommand::is_being_stopped()) return false;
  const Activity& activity = recorder.current_activity();
  const Run& run = recorder.run();
  const bool is_tuning = !activity.steps.empty() || !activity.tuner_calls.empty() ||
                         (recorder.has_tasks() && !recorder.has_candidates());
  // A server, a notebook or a prompt may stand idle.
  const bool is_starting = !recorder.has_tasks() && tuner_of(run) != nullptr && !has_logs(run) &&
                           member(member(run.environment, "python"), "interactive") != true;
  const auto use = [this] { return processor_seconds(process_tree(command_)); };
  std::optional<Stall> stall =
      stall_watch_.check({activity, is_tuning || is_starting, is_tuning, use}, seconds);
  if (!stall_watch_.is_stalled()) recorder.end_stall();
  if (!stall) return false;
  record_stall(recorder, std::move(*stall));
  try {
    return options_.on_stall(output_.bundle(), run);
  } catch (const std::exception& error) {
    recorder.add_gap(fmt::format("the warning of a stall ({})", error.what()));
    return false;
  }
}

void Recording::record_stall(Recorder& recorder, Stall stall) {
  stall.since = seconds_since_1970() - stall.seconds;
  const std::string stack = python_stack(spool_, command_, stall.process);
  try {
    if (!stall.tracker.empty()) stall.pools = options_.ask_tracker(recorder.run(), stall.tracker);
  } catch (const Error& error) {
    stall.tracker_error = error.what();
  }
  recorder.add_stall(std::move(stall), stack);
}

// SIGINT first, as from Ctrl-C, so that the script's own clean-up runs.
void Recording::stop_command() {
  for (const int signal : {SIGINT, SIGTERM, SIGKILL}) {
    signal_process_tree(command_, signal);
    if (stop_signal_.wait_for(kTimeToStop) == std::future_status::ready) return;
  }
}

void Recording::drain_until_stopped() {
  Deadline since_watch(0);
  while (stop_signal_.wait_for(kDrainInterval) == std::future_status::timeout) {
    intake_.step([&](Recorder& recorder) {
      const double seconds = std::exchange(since_watch, Deadline(0)).elapsed();
      if (recorder.run().stopped_early ||
          !(is_stop_wanted(recorder) || watch_for_stall(recorder, seconds)))
        return;
      recorder.note_stopped_early();
      stop_command();
    });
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
    Recorder& recorder = intake_.catch_up();
    if (failure.empty() && !recorder.run().ending_explained)
      failure = "the tuner died while extracting features, but no candidate fails there alone";
    if (!failure.empty()) recorder.add_gap("which candidate crashed the cost model: " + failure);
  }
}

}  // namespace tvtriage
