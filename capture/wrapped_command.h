#pragma once

#include <csignal>

#include "base/process.h"

namespace tvtriage {

// Runs the user's command as if the shell had started it: it inherits our process group,
// descriptors, signal mask and ignored signals, and gets each signal meant for it exactly once.
// Construct before starting any thread: it blocks signals for the rest of this process's life.
class WrappedCommand {
 public:
  WrappedCommand();
  WrappedCommand(const WrappedCommand&) = delete;
  WrappedCommand& operator=(const WrappedCommand&) = delete;
  ~WrappedCommand() { stop_probe(); }

  // Throws SpawnError.
  void start(Command command);
  pid_t id() const { return child_; }
  ExitStatus wait();

  // Whether someone has asked us to stop since the command ended.
  static bool stop_requested();
  // Whether the command has ever had a Ctrl-C.
  static bool was_interrupted();
  // Whether it has been asked to end in the last few seconds. Any thread may call this.
  static bool is_being_stopped();

 private:
  void relay(int signal);
  void start_probe();
  bool probe_received(int signal);
  void stop_probe();

  sigset_t handled_{};
  sigset_t original_mask_{};
  struct sigaction original_child_action_ {};
  pid_t child_ = -1;
  pid_t probe_ = -1;
  Fd probe_socket_;
};

// From now on, a request to stop ends this process within a second, with the command's `status`.
void exit_when_asked(ExitStatus status, std::function<void()> before_exit);

// Ends this process as `status` says, by dying of the same signal if need be.
[[noreturn]] void exit_like(ExitStatus status);

}  // namespace tvtriage
