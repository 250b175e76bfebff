// Oclgrind and compute-sanitizer, which report a kernel's stray accesses.
#pragma once

#include "replay/replay_case.h"

namespace tvtriage {

// The command that a child of this driver can be run under. Empty if it is not installed.
std::vector<std::string> sanitizer_for(std::string_view driver);

// What the CUDA driver's child prints for each buffer, since the sanitizer gives only addresses.
std::string allocation_line(std::size_t buffer, std::uint64_t address);

// The first report in a child's output, after a line that names the buffer if that can be told.
// Empty if there is none.
std::string stray_access_in(const std::string& output, const Program& program,
                            const std::string& source);

}  // namespace tvtriage
