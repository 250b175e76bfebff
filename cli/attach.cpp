#include <fcntl.h>
#include <unistd.h>

#include "cli/bundles.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "report/log_report.h"
#include "triage/device_logs/device_logs.h"
#include "triage/inputs/input_files.h"

namespace tvtriage::cli {
namespace {

std::string attach_file(Bundle& bundle, const InputFile& file) {
  if (file.is_bundle)
    throw Error("{}: a bundle, not a log; `tvtriage merge` joins bundles", file.name);
  Source bytes = file.open();
  try {
    bool damaged = false;
    std::string source = attach_log(
        bundle, file.path == kStandardInput ? "pasted" : fs::path(file.name).stem().native(),
        std::move(bytes), damaged);
    if (damaged)
      warn(fmt::format("{} is cut off or damaged; only its start was attached", file.name));
    return source;
  } catch (const Error& error) {
    throw Error("{}: {}", file.name, error.what());
  }
}

}  // namespace

int run(const AttachRequest& request, const Catalogue& /*catalogue*/) {
  open_bundle(request.bundle);  // says what the file is, if it is no bundle
  Bundle::require_changeable(request.bundle);
  Bundle bundle = Bundle::resume(request.bundle, lock_for_change(request.bundle));
  std::set<std::string> sources;
  bundle.transaction([&] {
    for (const std::string& input : request.logs) {
      const InputFiles logs = files_in_input(input);
      for (const std::string& sentence : logs.unread) warn(sentence);
      for (const InputFile& file : logs.files) sources.insert(attach_file(bundle, file));
    }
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
