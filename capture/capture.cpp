#include "capture/capture.h"

#include <list>
#include <memory>

#include "capture/output_copy.h"
#include "capture/wrapped_command.h"

namespace tvtriage {
namespace {

void discard(std::optional<OutputBundle>& output) {
  std::error_code ignored;
  if (output) fs::remove(output->path(), ignored);
  output.reset();
}

// Everything that feeds device logs to a spool.
struct LogSources {
  std::list<LogFollower> followers;
  std::optional<OutputCopy> output;

  void start(const Spool& spool, const CaptureOptions& options) {
    for (const RemoteLog& log : options.remote_logs)
      followers.emplace_back(spool, log, options.recording.notify);
    if (options.logs_output) output.emplace(spool);
  }

  void stop() {
    for (LogFollower& follower : followers) follower.wind_down();
    output.reset();
    followers.clear();
  }
};

}  // namespace

CaptureResult capture(const CaptureOptions& options) {
  const OutputBundle::Notify& notify = options.recording.notify;
  WrappedCommand wrapped;
  Command command{.words = options.recording.command};
  // This stands for the process: it tells it the spool, and then waits for its status.
  if (options.recording.process != 0)
    command.words = {"/bin/sh", "-c",
                     R"(echo "$TVTRIAGE_SPOOL"; read -r status || exit 1; exit "$status")"};
  std::optional<OutputBundle> output;
  std::unique_ptr<Recording> recording;
  LogSources logs;
  const auto give_up = [&] {
    logs.stop();
    recording.reset();
    discard(output);
  };
  try {
    output.emplace(options.output, notify);
    recording = std::make_unique<Recording>(*output, options.recording);
    for (const auto& [name, request] : options.requests)
      write_file(recording->spool().path() / name, dump_json(request));
    logs.start(recording->spool(), options);
    command.variables = recording->spool().variables();
    if (logs.output) command.descriptors = logs.output->descriptors();
  } catch (const std::exception& error) {
    notify(fmt::format("running the command without recording it: {}", error.what()));
    give_up();
  }
  try {
    wrapped.start(command);
  } catch (const SpawnError&) {
    give_up();
    throw;
  }
  if (recording) recording->set_command(wrapped.id());
  CaptureResult result{.status = wrapped.wait()};
  if (!recording) return result;
  recording->set_command(0);
  recording->spool().note_ending(process_end_of(result.status), WrappedCommand::was_interrupted());
  exit_when_asked(result.status,
                  [notify] { notify("stopped; the bundle is being finished in the background"); });
  logs.stop();
  result.python_started = recording->spool().python_started();
  recording->finish(result.status);
  recording.reset();
  result.bundle = output->path();
  return result;
}

}  // namespace tvtriage
