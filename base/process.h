#pragma once

#include <sys/types.h>

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/deadline.h"
#include "base/error.h"
#include "base/file.h"

namespace tvtriage {

struct ExitStatus {
  int code = 0;
  int signal = 0;  // 0: the process exited by itself

  static ExitStatus from_wait(int status);
  bool ok() const { return code == 0 && signal == 0; }
};

// "SIGSEGV". Records hold names because the numbers differ between systems.
std::string signal_name(int signal);

struct Command {
  std::vector<std::string> words;                // the first is looked up in PATH
  std::map<std::string, std::string> variables;  // added to this process's environment
  std::map<int, int> descriptors;                // descriptor in the child -> descriptor here
  std::function<void()> before_exec;             // in the child: async-signal-safe calls only
};

class SpawnError : public Error {
 public:
  SpawnError(const std::string& program, int code)
      : Error("{}: {}", program, code == ENOENT ? "command not found" : errno_text(code)),
        code_(code) {}
  int code() const { return code_; }

 private:
  int code_;
};

pid_t spawn(const Command& command);
ExitStatus wait_for(pid_t child);

// A helper program in its own process group, with no input and with its output saved to a file. The
// group is killed when this object is destroyed, or when this process dies in any way.
class ContainedProcess {
 public:
  // The output file goes in `scratch`, which is removed even if this process is killed.
  ContainedProcess(Command command, const TempDir& scratch);
  ContainedProcess(const ContainedProcess&) = delete;
  ContainedProcess& operator=(const ContainedProcess&) = delete;
  ~ContainedProcess() { kill(); }

  // Nothing if it is still running at the deadline.
  std::optional<ExitStatus> wait(const Deadline& deadline);
  void kill();
  // Standard output and error together.
  std::string output() const;

 private:
  fs::path output_path_;
  Fd lifeline_;
  pid_t guard_ = -1;
  pid_t child_ = -1;
  std::optional<ExitStatus> status_;
};

// What a command printed, if it ran and succeeded in time.
std::optional<std::string> output_of(std::vector<std::string> words, double seconds);

}  // namespace tvtriage
