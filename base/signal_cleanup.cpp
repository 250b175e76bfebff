#include "base/signal_cleanup.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <filesystem>
#include <mutex>

namespace tvtriage {
namespace {

constexpr std::size_t kMostFolders = 512;
using Folders = std::array<std::atomic<const char*>, kMostFolders>;

std::array<Folders, 2> folders_to_remove{};  // by `When`
pid_t cleaning_process = 0;

Folders& folders_for(RemovedOnSignal::When when) {
  return folders_to_remove[static_cast<std::size_t>(when)];
}

// Walking a folder allocates memory, which a signal handler must not do, so `rm` does the work.
void remove_folders_and_die(int signal) {
  if (::getpid() == cleaning_process) {  // not in a child that has yet to exec
    std::array<const char*, kMostFolders + 5> words = {"sh", "-c", R"(rm -rf -- "$@")", "sh"};
    std::size_t count = 4;
    for (const char* folder : folders_for(RemovedOnSignal::When::kAlways)) {
      if (folder != nullptr) words[count++] = folder;
    }
    std::array<char*, 1> no_variables{};
    if (pid_t child = 0; ::posix_spawn(&child, "/bin/sh", nullptr, nullptr,
                                       const_cast<char**>(words.data()), no_variables.data()) == 0)
      ::waitpid(child, nullptr, 0);
    for (const char* folder : folders_for(RemovedOnSignal::When::kIfEmpty)) {
      if (folder != nullptr) ::rmdir(folder);
    }
  }
  std::signal(signal, SIG_DFL);
  ::raise(signal);
}

void handle_ending_signals() {
  cleaning_process = ::getpid();
  struct sigaction cleaning {};
  cleaning.sa_handler = remove_folders_and_die;
  sigfillset(&cleaning.sa_mask);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) {
    struct sigaction current {};
    if (::sigaction(signal, nullptr, &current) == 0 && current.sa_handler == SIG_DFL)
      ::sigaction(signal, &cleaning, nullptr);
  }
}

void replace_first(Folders& folders, const char* from, const char* to) {
  for (std::atomic<const char*>& slot : folders) {
    if (const char* expected = from; slot.compare_exchange_strong(expected, to)) return;
  }
}

}  // namespace

RemovedOnSignal::RemovedOnSignal(const std::string& folder, When when)
    : folder_(std::filesystem::absolute(folder)), when_(when) {
  static std::once_flag once;
  std::call_once(once, handle_ending_signals);
  replace_first(folders_for(when_), nullptr, folder_.c_str());
}

RemovedOnSignal::~RemovedOnSignal() { replace_first(folders_for(when_), folder_.c_str(), nullptr); }

}  // namespace tvtriage
