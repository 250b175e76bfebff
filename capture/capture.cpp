#include "capture/capture.h"

#include <atomic>
#include <future>
#include <memory>

#include "capture/crash_probe.h"
#include "capture/host.h"
#include "capture/output_bundle.h"
#include "capture/recorder.h"
#include "capture/wrapped_command.h"

namespace tvtriage {
namespace {

using Notify = OutputBundle::Notify;

constexpr auto kDrainInterval = std::chrono::milliseconds(500);
constexpr auto kTimeToStop = std::chrono::seconds(10);

Run new_run(const std::vector<std::string>& command) {
  std::error_code ignored;
  Run run{.tvtriage_version = TVTRIAGE_VERSION,
          .command = command,
          .directory = fs::current_path(ignored),
          .started = seconds_since_1970()};
  run.environment["host"] = describe_host();
  return run;
}

// A shell reports its child's death by a signal as 128 more than the signal. SIGKILL may be
// the kernel's, for lack of memory.
bool was_stopped_on_purpose(ExitStatus status) {
  const int signal = status.signal != 0 ? status.signal : status.code - 128;
  return signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT;
}

// Drains the spool into the bundle, on a thread of its own so that signals are relayed at once.
class Recording {
 public:
  Recording(OutputBundle& output, const std::vector<std::string>& command,
            const BatchListener& on_batch)
      : output_(output),
        on_batch_(on_batch),
        recorder_(output.bundle(), spool_, new_run(command), Sealer::load_or_create()),
        draining_(std::async(std::launch::async, [this] { drain_until_stopped(); })) {}
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording() { stop(); }

  const Spool& spool() const { return spool_; }

  void set_command(pid_t command) { command_ = command; }

  void finish(ExitStatus status, const Notify& notify) {
    stop();
    try {
      draining_.get();
      drain();
      if (!recorder_.stopped_early() && !was_stopped_on_purpose(status))
        find_cost_model_culprits(notify);
    } catch (const std::exception& error) {
      notify(fmt::format("recording stopped early: {}", error.what()));
      return;  // the run keeps no end, which marks it as incomplete
    }
    recorder_.finish(ending_of(status));
  }

 private:
  void stop() {
    if (!std::exchange(stopped_, true)) stop_.set_value();
  }

  void drain() {
    output_.restore_if_removed();
    recorder_.drain();
  }

  bool is_stop_wanted() {
    bool wanted = false;
    for (const std::vector<std::int64_t>& batch : recorder_.take_finished_batches()) {
      try {
        wanted = wanted || on_batch_(output_.bundle(), batch);
      } catch (const std::exception& error) {
        recorder_.add_gap(fmt::format("an early warning ({})", error.what()));
      }
    }
    return wanted;
  }

  // First as Ctrl-C would, so that the script's own clean-up runs.
  void stop_command() {
    recorder_.note_stopped_early();
    for (const int signal : {SIGINT, SIGTERM, SIGKILL}) {
      signal_process_tree(command_, signal);
      if (stop_signal_.wait_for(kTimeToStop) == std::future_status::ready) return;
    }
  }

  void drain_until_stopped() {
    try {
      while (stop_signal_.wait_for(kDrainInterval) == std::future_status::timeout) {
        drain();
        if (!recorder_.stopped_early() && is_stop_wanted()) stop_command();
      }
    } catch (...) {
      spool_.refuse_events();
      throw;
    }
  }

  void find_cost_model_culprits(const Notify& notify) {
    for (const fs::path& batch : spool_.unfinished_extractions()) {
      notify("the tuner died in the cost model; looking for the candidate (Ctrl-C skips this)");
      try {
        probe_cost_model_crash(spool_, batch, WrappedCommand::stop_requested);
        drain();
        if (!recorder_.ending_explained())
          throw Error(
              "the tuner died while extracting features, but no candidate fails there alone");
      } catch (const Error& error) {
        recorder_.add_gap(fmt::format("which candidate crashed the cost model: {}", error.what()));
      }
      drain();
    }
  }

  OutputBundle& output_;
  const BatchListener& on_batch_;
  std::atomic<pid_t> command_ = 0;
  Spool spool_;
  Recorder recorder_;
  bool stopped_ = false;
  std::promise<void> stop_;
  std::future<void> stop_signal_ = stop_.get_future();
  std::future<void> draining_;  // last: its thread uses the rest, and is joined first
};

void discard(std::optional<OutputBundle>& output) {
  std::error_code ignored;
  if (output) fs::remove(output->path(), ignored);
  output.reset();
}

}  // namespace

CaptureResult capture(const std::vector<std::string>& command, const fs::path& wanted,
                      const Notify& notify, const BatchListener& on_batch) {
  WrappedCommand wrapped;
  CaptureResult result;
  std::optional<OutputBundle> output;
  std::unique_ptr<Recording> recording;
  try {
    output.emplace(wanted, notify);
    recording = std::make_unique<Recording>(*output, command, on_batch);
  } catch (const std::exception& error) {
    notify(fmt::format("running the command without recording it: {}", error.what()));
    discard(output);
  }
  try {
    wrapped.start(command,
                  recording ? recording->spool().variables() : decltype(Command::variables)());
  } catch (const SpawnError&) {
    recording.reset();
    discard(output);
    throw;
  }
  if (recording) recording->set_command(wrapped.id());
  result.status = wrapped.wait();
  if (!recording) return result;
  recording->set_command(0);
  try {
    result.python_started = recording->spool().python_started();
    recording->finish(result.status, notify);
  } catch (const std::exception& error) {
    notify(fmt::format("the bundle is incomplete: {}", error.what()));
  }
  recording.reset();
  result.bundle = output->path();
  return result;
}

}  // namespace tvtriage
