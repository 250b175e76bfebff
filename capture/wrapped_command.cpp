#include "capture/wrapped_command.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <thread>
#include "base/time_stamp.h"

namespace tvtriage {
namespace {

constexpr std::array kRelayed = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGUSR1,
                                 SIGUSR2, SIGALRM, SIGTSTP, SIGXCPU};

constexpr double kSecondsToEnd = 10;
constexpr auto kTimeToWindUp = std::chrono::milliseconds(900);

std::atomic<bool> has_had_ctrl_c = false;
std::atomic<double> last_request_to_end = 0;

void forbid_core_dump() {
  const rlimit none{0, 0};
  ::setrlimit(RLIMIT_CORE, &none);
}

bool is_pending(int signal) {
  sigset_t pending;
  return ::sigpending(&pending) == 0 && sigismember(&pending, signal) == 1;
}

// A signal to the whole group may end the command before we see ours. It was meant for the command.
void take_requests_to_stop() {
  for (int signal : {SIGINT, SIGTERM, SIGQUIT}) {
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, signal);
    if (is_pending(signal) && ::sigwait(&only, &signal) == 0 && signal == SIGINT)
      has_had_ctrl_c = true;
  }
}

// Raises a blocked signal and lets it take its usual effect.
void raise_blocked(int signal) {
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  ::raise(signal);
  ::pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
  ::pthread_sigmask(SIG_BLOCK, &only, nullptr);
}

}  // namespace

WrappedCommand::WrappedCommand() {
  sigemptyset(&handled_);
  for (const int signal : kRelayed) sigaddset(&handled_, signal);
  for (const int signal : {SIGCHLD, SIGCONT, SIGWINCH}) sigaddset(&handled_, signal);
  sigset_t blocked = handled_;
  // A closed pipe or a file size limit must give us an error, not end the user's run.
  sigaddset(&blocked, SIGPIPE);
  sigaddset(&blocked, SIGXFSZ);
  ::pthread_sigmask(SIG_BLOCK, &blocked, &original_mask_);
  // Were SIGCHLD ignored, the command's status would be thrown away.
  struct sigaction noticed {};
  noticed.sa_handler = [](int) {};
  ::sigaction(SIGCHLD, &noticed, &original_child_action_);
}

void WrappedCommand::start(Command command) {
  command.before_exec = [this] {
    ::sigaction(SIGCHLD, &original_child_action_, nullptr);
    ::sigprocmask(SIG_SETMASK, &original_mask_, nullptr);
  };
  child_ = spawn(command);
  // Started after the command, so that any signal that arrived before the command existed is
  // relayed.
  start_probe();
}

ExitStatus WrappedCommand::wait() {
  for (;;) {
    int status = 0;
    if (::waitpid(child_, &status, WNOHANG) == child_) {
      stop_probe();
      take_requests_to_stop();
      return ExitStatus::from_wait(status);
    }
    int signal = 0;
    if (::sigwait(&handled_, &signal) == 0 && signal != SIGCHLD) relay(signal);
  }
}

bool WrappedCommand::stop_requested() {
  return is_pending(SIGINT) || is_pending(SIGTERM) || is_pending(SIGQUIT);
}

bool WrappedCommand::was_interrupted() { return has_had_ctrl_c; }

bool WrappedCommand::is_being_stopped() {
  return seconds_since_1970() < last_request_to_end + kSecondsToEnd;
}

void WrappedCommand::relay(int signal) {
  if (signal == SIGINT) has_had_ctrl_c = true;
  if (signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT)
    last_request_to_end = seconds_since_1970();
  // The probe cannot detect these two, but they are harmless if delivered twice.
  const bool repeatable = signal == SIGCONT || signal == SIGWINCH;
  if (repeatable || !probe_received(signal) || ::getpgid(child_) != ::getpgrp())
    ::kill(child_, signal);
  // On Ctrl-Z the shell waits for this process to stop, so it must stop too.
  if (signal == SIGTSTP && !is_pending(SIGCONT)) raise_blocked(SIGTSTP);
}

// A signal sent to the whole group, as by Ctrl-C or `kill -- -PGID`, has already reached the
// command; one sent to us alone has not. The signal does not say which, so an idle `cat` in the
// group acts as a probe: if the signal killed or stopped it, the whole group got the signal.
void WrappedCommand::start_probe() {
  try {
    auto [ours, its] = make_socket_pair();
    const Fd nothing = open_file("/dev/null", O_WRONLY);
    probe_ = spawn({.words = {"/bin/cat"},
                    .descriptors = {{0, its.get()}, {1, its.get()}, {2, nothing.get()}},
                    .before_exec = [] {
                      forbid_core_dump();
                      for (const int signal : kRelayed) std::signal(signal, SIG_DFL);
                      sigset_t none;
                      sigemptyset(&none);
                      ::sigprocmask(SIG_SETMASK, &none, nullptr);
                    }});
    probe_socket_ = std::move(ours);
  } catch (const Error&) {
    probe_ = -1;  // every signal is then relayed
  }
}

bool WrappedCommand::probe_received(int signal) {
  if (probe_ < 0) return false;
  // The kernel signals a group one member at a time, so give the signal time to reach the probe.
  std::this_thread::sleep_for(std::chrono::milliseconds(2));
  char byte = '?';
  [[maybe_unused]] const ssize_t written = ::write(probe_socket_.get(), &byte, 1);
  int status = 0;
  for (const Deadline deadline(2); !deadline.passed();) {
    if (::waitpid(probe_, &status, WNOHANG | WUNTRACED) == probe_) {
      if (!WIFSTOPPED(status)) probe_ = -1;
      break;
    }
    pollfd line{.fd = probe_socket_.get(), .events = POLLIN};
    if (::poll(&line, 1, 5) == 1 && ::read(line.fd, &byte, 1) == 1) return false;
  }
  stop_probe();
  start_probe();
  return WIFSTOPPED(status) ? WSTOPSIG(status) == signal
                            : ExitStatus::from_wait(status).signal == signal;
}

void WrappedCommand::stop_probe() {
  if (probe_ < 0) return;
  ::kill(probe_, SIGKILL);
  wait_for(std::exchange(probe_, -1));
}

void exit_when_asked(ExitStatus status, std::function<void()> before_exit) {
  std::thread([status, before_exit = std::move(before_exit)] {
    while (!WrappedCommand::stop_requested())
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
    std::this_thread::sleep_for(kTimeToWindUp);
    before_exit();
    exit_like(status);
  }).detach();
}

void exit_like(ExitStatus status) {
  std::fflush(nullptr);
  if (status.signal != 0) {
    forbid_core_dump();
    std::signal(status.signal, SIG_DFL);
    raise_blocked(status.signal);
  }
  ::_exit(status.signal != 0 ? 128 + status.signal : status.code);
}

}  // namespace tvtriage
