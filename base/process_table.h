#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"

// What /proc tells of other processes. Systems without it yield less.
namespace tvtriage {

// A process, and on Linux all its descendants, parents first. Empty for id 0.
std::vector<pid_t> process_tree(pid_t root);
// The processor time that they and their finished children have used; 0 if it cannot be told.
double processor_seconds(const std::vector<pid_t>& processes);
// False if it cannot be told.
bool has_open(pid_t process, const fs::path& file);

// Signals a process that we started, and on Linux all its descendants. Does nothing for id 0.
void signal_process_tree(pid_t root, int signal);

// Whether `process` is alive. Process ids are reused, so where /proc shows its environment, that
// must also contain `word`.
bool is_running_with(pid_t process, std::string_view word);

// This user's processes whose environment contains `word`, but for daemons such as adb's server.
std::vector<pid_t> jobs_running_with(std::string_view word);

// The same for all processes that see each other's ids, and for no others.
std::string process_id_space();
// When a process started, in the system's own unit. With its id, it tells that process from later
// ones. 0 if it has ended, and -1 if it runs but cannot be looked at.
std::int64_t start_time_of(pid_t process);

}  // namespace tvtriage
