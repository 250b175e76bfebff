#include "base/process.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <string_view>
#include <thread>

extern "C" char** environ;  // NOLINT(readability-redundant-declaration): POSIX asks for it

namespace tvtriage {
namespace {

constexpr std::size_t kOutputLimit = 1 * kMiB;
constexpr int kAboveChildDescriptors = 10;

std::vector<std::string> environment_with(const std::map<std::string, std::string>& variables) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (!variables.contains(std::string(text.substr(0, text.find('=')))))
      entries.emplace_back(text);
  }
  for (const auto& [name, value] : variables) entries.push_back(fmt::format("{}={}", name, value));
  return entries;
}

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& string : strings) pointers.push_back(string.data());
  pointers.push_back(nullptr);
  return pointers;
}

Fd moved_out_of_the_way(int fd) { return Fd(::fcntl(fd, F_DUPFD_CLOEXEC, kAboveChildDescriptors)); }

void join_group_with_default_signals(pid_t group) {
  ::setpgid(0, group);
  std::signal(SIGPIPE, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
}

}  // namespace

ExitStatus ExitStatus::from_wait(int status) {
  if (WIFSIGNALED(status)) return {.signal = WTERMSIG(status)};
  return {.code = WEXITSTATUS(status)};
}

std::string signal_name(int signal) {
  static const std::map<int, std::string> names = {
      {SIGABRT, "SIGABRT"}, {SIGALRM, "SIGALRM"}, {SIGBUS, "SIGBUS"},   {SIGFPE, "SIGFPE"},
      {SIGHUP, "SIGHUP"},   {SIGILL, "SIGILL"},   {SIGINT, "SIGINT"},   {SIGKILL, "SIGKILL"},
      {SIGPIPE, "SIGPIPE"}, {SIGQUIT, "SIGQUIT"}, {SIGSEGV, "SIGSEGV"}, {SIGSYS, "SIGSYS"},
      {SIGTERM, "SIGTERM"}, {SIGTRAP, "SIGTRAP"}, {SIGUSR1, "SIGUSR1"}, {SIGUSR2, "SIGUSR2"},
      {SIGXCPU, "SIGXCPU"}, {SIGXFSZ, "SIGXFSZ"}};
  const auto found = names.find(signal);
  return found == names.end() ? fmt::format("SIG{}", signal) : found->second;
}

pid_t spawn(const Command& command) {
  std::vector<std::string> words = command.words;
  std::vector<std::string> environment = environment_with(command.variables);
  const std::vector<char*> argv = pointers_to(words);
  std::vector<char*> envp = pointers_to(environment);
  std::vector<std::pair<int, Fd>> descriptors;
  descriptors.reserve(command.descriptors.size());
  for (const auto& [theirs, ours] : command.descriptors) {
    descriptors.emplace_back(theirs, moved_out_of_the_way(ours));
  }
  // Closed by a successful exec; carries errno after a failed one.
  auto [failure_in, failure_out] = make_socket_pair();
  failure_out = moved_out_of_the_way(failure_out.get());

  const pid_t child = ::fork();
  if (child < 0) throw SpawnError(words.front(), errno);
  if (child == 0) {
    for (const auto& [theirs, ours] : descriptors) ::dup2(ours.get(), theirs);
    if (command.before_exec) command.before_exec();
    environ = envp.data();
    ::execvp(argv.front(), argv.data());
    const int code = errno;
    [[maybe_unused]] const ssize_t written = ::write(failure_out.get(), &code, sizeof code);
    ::_exit(127);
  }
  failure_out.close();
  int code = 0;
  if (read_fully(failure_in.get(), reinterpret_cast<char*>(&code), sizeof code) != 0) {
    wait_for(child);
    throw SpawnError(words.front(), code);
  }
  return child;
}

ExitStatus wait_for(pid_t child) {
  int status = 0;
  while (::waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return ExitStatus::from_wait(status);
}

ContainedProcess::ContainedProcess(Command command, const TempDir& scratch)
    : output_path_(create_at_free_name(scratch.path() / "output.txt")) {
  const Fd nothing = open_file("/dev/null", O_RDWR);
  const Fd output = open_file(output_path_, O_WRONLY | O_APPEND);
  auto [ours, guards] = make_socket_pair();
  // The guard shell leads the group, and kills it at end of input. That comes when this process
  // dies, even of SIGKILL.
  guard_ = spawn({.words = {"/bin/sh", "-c", R"(read -r _; rm -rf -- "$1"; kill -s KILL 0)",
                            "guard", scratch.path()},
                  .descriptors = {{0, guards.get()}, {1, nothing.get()}, {2, nothing.get()}},
                  .before_exec = [] { join_group_with_default_signals(0); }});
  lifeline_ = std::move(ours);
  command.descriptors.insert({{0, nothing.get()}, {1, output.get()}, {2, output.get()}});
  command.before_exec = [group = guard_] { join_group_with_default_signals(group); };
  try {
    child_ = spawn(command);
  } catch (...) {
    kill();
    throw;
  }
}

std::optional<ExitStatus> ContainedProcess::wait(const Deadline& deadline) {
  while (child_ > 0) {
    int status = 0;
    if (::waitpid(child_, &status, WNOHANG) != 0) {
      status_ = ExitStatus::from_wait(status);
      child_ = -1;
    } else if (deadline.passed()) {
      break;
    } else {
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
  }
  return status_;
}

void ContainedProcess::kill() {
  if (guard_ < 0) return;
  // The guard is not reaped yet, so the group's number cannot have been reused.
  ::kill(-guard_, SIGKILL);
  wait_for(std::exchange(guard_, -1));
  if (child_ > 0) {
    ::kill(child_, SIGKILL);
    // A process stuck inside a driver may never exit, so limit the wait.
    wait(Deadline(5));
  }
}

std::string ContainedProcess::output() const { return read_file_ends(output_path_, kOutputLimit); }

std::optional<std::string> output_of(std::vector<std::string> words, double seconds) {
  try {
    const TempDir scratch;
    ContainedProcess process({.words = std::move(words)}, scratch);
    const std::optional<ExitStatus> status = process.wait(Deadline(seconds));
    if (status && status->ok()) return process.output();
    return std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace tvtriage
