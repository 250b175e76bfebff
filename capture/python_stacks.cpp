// Each Python of the run has `faulthandler` write its stack to the spool when it gets SIGURG. That
// works while a hung kernel holds the interpreter's lock, and any other program ignores the signal.
#include "capture/python_stacks.h"

#include <algorithm>
#include <csignal>
#include <thread>

#include "base/deadline.h"
#include "base/process_table.h"

namespace tvtriage {

std::string python_stack(const Spool& spool, pid_t command, pid_t process) {
  const fs::path file = spool.path() / "stacks.txt";
  std::vector<pid_t> pythons = process_tree(command);
  // One that has closed the file would write to whatever took its descriptor.
  std::erase_if(pythons, [&](pid_t each) { return !has_open(each, file); });
  if (pythons.empty()) return "";
  if (std::find(pythons.begin(), pythons.end(), process) == pythons.end())
    process = pythons.front();

  fs::resize_file(file, 0);
  ::kill(process, SIGURG);
  // The stack comes in many small writes, so wait until it stops growing.
  std::uint64_t size = 0;
  for (const Deadline deadline(2); !deadline.passed();) {
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    if (const std::uint64_t before = std::exchange(size, fs::file_size(file));
        size > 0 && size == before)
      break;
  }
  return read_file_ends(file, 64 * kKiB);
}

}  // namespace tvtriage
