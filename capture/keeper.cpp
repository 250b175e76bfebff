#include "capture/keeper.h"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "base/error.h"
#include "base/host.h"
#include "base/process.h"
#include "base/time_stamp.h"
#include "bundle/digest.h"
#include "capture/intake.h"

namespace tvtriage {
namespace {

constexpr auto kKeeperInterval = std::chrono::milliseconds(500);
// A tuner that has not made itself an owner counts as gone after this long without an event.
constexpr double kQuietUntilFinished = 30;

class BackgroundRecording {
 public:
  BackgroundRecording(Spool& spool, const Analysis& analysis)
      : spool_(spool), analysis_(analysis) {}

  void run() {
    for (bool has_writers = true; has_writers;) {
      has_writers = spool_.has_possible_writer();
      try {
        if (!intake_ && has_news()) open();
        if (intake_) step(has_writers);
        if (!intake_ && !has_writers && !has_news()) spool_.keep(false);
      } catch (const std::exception&) {  // nobody is there to be told, and the events wait
        close();
        const Run run = own_run().value_or(Run());
        leave_room_for_run(spool_, spool_.backlog(spool_.drained().value_or(run.spool)));
      }
      if (has_writers) std::this_thread::sleep_for(kKeeperInterval);
    }
  }

 private:
  bool has_news() const {
    const std::optional<SpoolProgress> drained = spool_.drained();
    return !drained || spool_.events().size() > drained->events ||
           spool_.logs().size() > drained->logs;
  }

  // Nothing if the bundle is gone, or has since been merged into.
  std::optional<Run> own_run() const {
    try {
      const std::vector<Run> runs = Bundle::open(spool_.bundle()).runs();
      if (runs.size() == 1 && runs.front().uid == spool_.run_uid()) return runs.front();
    } catch (const Error&) {
    }
    return std::nullopt;
  }

  void open() {
    constexpr WriteLock::Purpose kPurpose = WriteLock::Purpose::kBackground;
    WriteLock::Pointer lock = WriteLock::take(spool_.bundle(), kPurpose);
    std::optional<Run> run = own_run();
    const std::optional<SpoolProgress> drained = spool_.drained();
    const bool is_unfinished = run && !run->spool.path.empty();
    if (!is_unfinished && !drained) throw Error("the bundle was moved; its events wait for it");
    if (run) {
      output_.emplace(lock);
    } else {
      lock.reset();
      output_.emplace(
          spool_.bundle(), [](std::string_view) {}, kPurpose);
      run = Run{.uid = random_key().substr(0, 32),
                .tvtriage_version = TVTRIAGE_VERSION,
                .started = seconds_since_1970(),
                .environment = {{"host", describe_host()}}};
    }
    if (!is_unfinished) run->spool = *drained;
    spool_.read_ending(*run);
    intake_.emplace(spool_, *output_, std::move(*run), analysis_, [](std::string_view) {});
    quiet_ = Deadline(kQuietUntilFinished);
  }

  void step(bool has_writers) {
    if (const std::uint64_t size = spool_.events().size(); std::exchange(size_, size) != size)
      quiet_ = Deadline(kQuietUntilFinished);
    bool is_over = !has_writers;
    if (has_writers) {
      intake_->step([&](const Recorder& recorder) {
        is_over = quiet_.passed() && !is_still_tuning(spool_, recorder);
      });
    }
    if (!is_over) return;
    intake_->catch_up().finish();
    close();
  }

  void close() {
    intake_.reset();
    output_.reset();
  }

  Spool& spool_;
  const Analysis& analysis_;
  std::optional<OutputBundle> output_;
  std::optional<Intake> intake_;
  std::uint64_t size_ = 0;
  Deadline quiet_{0};
};

}  // namespace

Keeper::Keeper(const std::vector<std::string>& command, const Spool& spool) {
  if (command.empty()) return;
  // A scheduler's SIGTERM reaches every process of the job, and this one has work to do after it.
  std::vector<std::string> words = {"/bin/sh", "-c",
                                    R"(trap '' TERM XFSZ; cd /; read -r _; exec "$@")", "keeper"};
  words.insert(words.end(), command.begin(), command.end());
  words.push_back(spool.path());
  try {
    auto [reader, writer] = make_pipe();
    const Fd nothing = open_file("/dev/null", O_WRONLY);
    shell_ = spawn({.words = std::move(words),
                    .descriptors = {{0, reader.get()}, {1, nothing.get()}, {2, nothing.get()}},
                    .before_exec = [] {
                      ::setsid();
                      sigset_t none;
                      sigemptyset(&none);
                      ::sigprocmask(SIG_SETMASK, &none, nullptr);
                    }});
    lifeline_ = std::move(writer);
  } catch (const Error&) {
    shell_ = -1;
  }
}

Keeper::~Keeper() {
  if (shell_ < 0) return;
  ::kill(shell_, SIGKILL);
  wait_for(shell_);
}

void Keeper::leave_running() {
  shell_ = -1;
  static Fd open_until_exit;  // so that the summary is done before the keeper begins
  open_until_exit = std::move(lifeline_);
}

bool is_still_tuning(const Spool& spool, const Recorder& recorder) {
  return spool.has_living_owner() || (!recorder.has_tasks() && !recorder.run().failed());
}

void keep_recording(const fs::path& spool, const Analysis& analysis) {
  std::signal(SIGTERM, SIG_DFL);
  if (const std::unique_ptr<Spool> found = Spool::at(spool))
    BackgroundRecording(*found, analysis).run();
}

}  // namespace tvtriage
