#include <fcntl.h>
#include <unistd.h>

#include "cli/bundles.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "report/log_report.h"
#include "triage/device_logs/device_logs.h"

namespace tvtriage::cli {
namespace {

std::string attach_file(Bundle& bundle, const std::string& path) {
  const bool piped = path == "-";
  if (!piped && Bundle::is_database(path))
    throw Error("{}: a bundle, not a log; `tvtriage merge` joins bundles", path);
  const Fd file = piped ? Fd() : open_file(path, O_RDONLY);
  try {
    bool damaged = false;
    std::string source =
        attach_log(bundle, piped ? "pasted" : fs::path(path).stem().native(),
                   source_of_descriptor(piped ? STDIN_FILENO : file.get(), [](auto) {}), damaged);
    if (damaged) warn(fmt::format("{} is cut off or damaged; only its start was attached", path));
    return source;
  } catch (const Error& error) {
    throw Error("{}: {}", piped ? "standard input" : path, error.what());
  }
}

}  // namespace

int run(const AttachRequest& request, const Catalogue& /*catalogue*/) {
  require_finished(open_bundle(request.bundle));
  Bundle bundle = Bundle::resume(request.bundle);
  std::set<std::string> sources;
  bundle.transaction([&] {
    for (const std::string& path : request.logs) sources.insert(attach_file(bundle, path));
  });
  std::vector<LogSummary> logs = match_logs(bundle);
  std::erase_if(logs, [&](const LogSummary& log) { return !sources.contains(log.source); });
  if (request.wants_json()) {
    Json report = new_report();
    report["logs"] = logs_json(logs);
    print_json(report);
    return 0;
  }
  for (const std::string& note : log_notes(logs)) print(paragraph(note));
  const auto is_unmatched = [](const LogSummary& log) { return log.lines_given == 0; };
  if (std::any_of(logs.begin(), logs.end(), is_unmatched)) {
    print(paragraph(
        "To be matched, a log must be from this run, and hold the lines that the server prints "
        "for a connection or a load. `tvtriage show BUNDLE --logs` prints it all."));
  }
  return 0;
}

}  // namespace tvtriage::cli
