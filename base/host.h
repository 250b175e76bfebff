#pragma once

#include <sys/types.h>

#include "base/file.h"
#include "base/json.h"

// Facts about this machine. The only code that knows of /proc; elsewhere it finds fewer facts.
namespace tvtriage {

Json describe_host();
Json driver_versions();

// For each role and path in `paths`: the path and what `--version` says.
Json compiler_versions(const Json& paths);

// Of this program, to start it again. `invoked_as` is its argv[0].
std::string own_executable(const std::string& invoked_as);

// Signals a process that we started, and on Linux all its descendants. Does nothing for id 0.
void signal_process_tree(pid_t root, int signal);

// Ids are used again, so where the system tells, it must have `word` in its environment.
bool is_running_with(pid_t process, std::string_view word);

// The file keeps its length, and reads as zeros up to about `size`.
void free_start_of_file(const Fd& file, std::uint64_t size);

}  // namespace tvtriage
