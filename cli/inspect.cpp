#include <unistd.h>

#include "base/error.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "report/inspection_report.h"
#include "triage/inspection/proofs.h"

namespace tvtriage::cli {
namespace {

Artifact read_input(const std::string& file, const std::string& name) {
  const std::string bytes = read_file(file == "-" ? "/dev/stdin" : file, kMaxArtifactSize);
  try {
    if (bytes.starts_with("SQLite format 3") || bytes.starts_with("PK\3\4")) {
      throw Error(
          "for a bundle, `tvtriage show` gives each candidate's kernels, and its --file writes out "
          "the artifact");
    }
    return read_artifact(bytes);
  } catch (const Error& error) {
    throw Error("{}: {}", name, error.what());
  }
}

}  // namespace

int run(const InspectRequest& request, const Catalogue& catalogue) {
  const std::string name = request.file == "-" ? "standard input" : request.file;
  const Artifact artifact = read_input(request.file, name);
  Device device = request.device.value_or(Device());
  if (const std::string_view kind =
          artifact.kernels.empty() ? "" : target_kind_of(artifact.kernels.front().language);
      !kind.empty() && !device.runs(kind)) {
    warn(fmt::format("the figures for {} do not apply to {} kernels, and were not used",
                     device.name, kind));
    device = {};
  }
  FindingCollector collector;
  for (const Diagnosis& fault : faults_of(artifact, device, catalogue)) {
    collector.add_of_run(fault);
  }
  if (request.wants_json()) {
    print_json(inspection_json(artifact, collector.take(catalogue)));
  } else {
    print(inspection_text(name, artifact, collector.take(catalogue), style_of(STDOUT_FILENO)));
  }
  return 0;
}

}  // namespace tvtriage::cli
