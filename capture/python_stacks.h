#pragma once

#include <sys/types.h>

#include <string>

#include "capture/spool.h"

namespace tvtriage {

// The Python stack of `process`, innermost frame first. With 0, or an id that is not one of the
// command's Pythons, it is that of the command's first Python. Empty if none answers.
std::string python_stack(const Spool& spool, pid_t command, pid_t process);

}  // namespace tvtriage
