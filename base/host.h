#pragma once

#include <sys/types.h>

#include <vector>
#include "base/file.h"
#include "base/json.h"

// Facts about this machine. Only this module reads /proc; systems without it yield fewer facts.
namespace tvtriage {

Json describe_host();
Json driver_versions();

// Given role -> compiler path, returns each role's path and `--version` output.
Json compiler_versions(const Json& paths);

// The path of this program, for starting it again. `invoked_as` is argv[0].
std::string own_executable(const std::string& invoked_as);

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

// Frees the disk space of about the first `size` bytes, which then read as zeros. The file keeps
// its length.
void free_start_of_file(const Fd& file, std::uint64_t size);

}  // namespace tvtriage
