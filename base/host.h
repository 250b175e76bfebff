#pragma once

#include <sys/types.h>

#include <vector>
#include "base/file.h"
#include "base/json.h"

// Facts about this machine. Systems without /proc yield fewer facts.
namespace tvtriage {

Json describe_host();
Json driver_versions();

// Given role -> compiler path, returns each role's path and `--version` output.
Json compiler_versions(const Json& paths);

// The path of this program, for starting it again. `invoked_as` is argv[0].
std::string own_executable(const std::string& invoked_as);

// Frees the disk space of about the first `size` bytes, which then read as zeros. The file keeps
// its length.
void free_start_of_file(const Fd& file, std::uint64_t size);

}  // namespace tvtriage
