#include <fcntl.h>
#include <unistd.h>

#include <exception>

#include <clocale>
#include "cli/commands.h"
#include "cli/terminal.h"
#include "replay/driver/child.h"

namespace {

// Otherwise the next file opened would take a closed stream's number, and get our messages.
// A captured command still finds the stream closed.
void occupy_closed_streams() {
  for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; ++stream) {
    if (::fcntl(stream, F_GETFD) < 0) ::open("/dev/null", O_RDWR | O_CLOEXEC);
  }
}

}  // namespace

int main(int argc, char** argv) {
  occupy_closed_streams();
  std::setlocale(LC_CTYPE, "C.UTF-8");  // libarchive gives names in this encoding
  try {
    if (argc == 3 && argv[1] == tvtriage::kDriverChildCommand) tvtriage::run_driver_child(argv[2]);
    if (argc >= 3 && argv[1] == tvtriage::cli::kKeeperCommand)
      return tvtriage::cli::run_keeper({argv + 2, argv + argc});
    return tvtriage::cli::dispatch(argc, argv);
  } catch (const std::exception& error) {
    tvtriage::cli::warn(error.what());
    return tvtriage::cli::kBadInput;
  }
}
