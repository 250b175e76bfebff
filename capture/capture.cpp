#include "capture/capture.h"

#include <future>
#include <memory>

#include "capture/crash_probe.h"
#include "capture/host.h"
#include "capture/recorder.h"
#include "capture/wrapped_command.h"

namespace tvtriage {
namespace {

using Notify = std::function<void(std::string_view)>;

constexpr auto kDrainInterval = std::chrono::milliseconds(500);

fs::path claim_bundle_path(const fs::path& wanted, const Notify& notify) {
  try {
    fs::path path = create_at_free_name(wanted);
    if (path != wanted)
      notify(fmt::format("{} exists; writing {}", wanted.native(), path.native()));
    return path;
  } catch (const Error& error) {
    fs::path path = create_at_free_name(temporary_root() / "run.tvt");
    notify(fmt::format("{}; writing {}", error.what(), path.native()));
    return path;
  }
}

Run new_run(const std::vector<std::string>& command) {
  std::error_code ignored;
  Run run{.tvtriage_version = TVTRIAGE_VERSION,
          .command = command,
          .directory = fs::current_path(ignored),
          .started = seconds_since_1970()};
  run.environment["host"] = describe_host();
  return run;
}

// A shell reports its child's death by a signal as 128 more than the signal.
bool was_stopped_on_purpose(ExitStatus status) {
  const int signal = status.signal != 0 ? status.signal : status.code - 128;
  return signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT ||
         signal == SIGKILL;
}

// Drains the spool into the bundle, on a thread of its own so that signals are relayed at once.
class Recording {
 public:
  Recording(const fs::path& path, const std::vector<std::string>& command)
      : bundle_(Bundle::create(path)),
        recorder_(bundle_, spool_, new_run(command), Sealer::load_or_create()),
        draining_(std::async(std::launch::async, [this] { drain_until_stopped(); })) {}
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording() { stop(); }

  const Spool& spool() const { return spool_; }

  void finish(ExitStatus status, const Notify& notify) {
    stop();
    try {
      draining_.get();
      recorder_.drain();
      if (!was_stopped_on_purpose(status)) find_cost_model_culprits(notify);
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

  void drain_until_stopped() {
    try {
      while (stop_signal_.wait_for(kDrainInterval) == std::future_status::timeout)
        recorder_.drain();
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
      } catch (const Error& error) {
        recorder_.add_gap(fmt::format("which candidate crashed the cost model: {}", error.what()));
      }
      recorder_.drain();
    }
  }

  Spool spool_;
  Bundle bundle_;
  Recorder recorder_;
  bool stopped_ = false;
  std::promise<void> stop_;
  std::future<void> stop_signal_ = stop_.get_future();
  std::future<void> draining_;  // last: its thread uses the rest, and is joined first
};

void discard(std::optional<fs::path>& bundle) {
  std::error_code ignored;
  if (bundle) fs::remove(*bundle, ignored);
  bundle.reset();
}

}  // namespace

CaptureResult capture(const std::vector<std::string>& command, const fs::path& wanted,
                      const Notify& notify) {
  WrappedCommand wrapped;
  CaptureResult result;
  std::unique_ptr<Recording> recording;
  try {
    result.bundle = claim_bundle_path(wanted, notify);
    recording = std::make_unique<Recording>(*result.bundle, command);
  } catch (const std::exception& error) {
    notify(fmt::format("running the command without recording it: {}", error.what()));
    discard(result.bundle);
  }
  try {
    wrapped.start(command,
                  recording ? recording->spool().variables() : decltype(Command::variables)());
  } catch (const SpawnError&) {
    recording.reset();
    discard(result.bundle);
    throw;
  }
  result.status = wrapped.wait();
  if (!recording) return result;
  try {
    result.python_started = recording->spool().python_started();
    recording->finish(result.status, notify);
  } catch (const std::exception& error) {
    notify(fmt::format("the bundle is incomplete: {}", error.what()));
  }
  return result;
}

}  // namespace tvtriage
