#include "bundle/merge.h"

#include "base/text.h"
#include "cli/bundles.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "report/log_report.h"
#include "triage/device_logs/device_logs.h"

namespace tvtriage::cli {
namespace {

// An output that exists is the first input, so that nothing in it is lost or renumbered.
std::vector<Bundle> open_inputs(const MergeRequest& request, bool output_exists) {
  std::vector<Bundle> inputs;
  if (output_exists) {
    if (!Bundle::is_database(request.output))
      throw Error("{}: it exists and is not a .tvt; give another name with -o", request.output);
    require_finished(inputs.emplace_back(open_bundle(request.output)));
  }
  for (const std::string& path : request.bundles) {
    for (Bundle& bundle : open_bundles(path)) inputs.push_back(std::move(bundle));
  }
  return inputs;
}

}  // namespace

int run(const MergeRequest& request, const Catalogue& /*catalogue*/) {
  std::error_code ignored;
  const bool output_exists = fs::exists(request.output, ignored);
  const std::vector<Bundle> inputs = open_inputs(request, output_exists);
  const fs::path output = fs::weakly_canonical(fs::absolute(request.output));
  const TempDir aside(output.parent_path());
  const fs::path draft = create_at_free_name(aside.path() / "merged.tvt");
  MergeCounts counts;
  std::vector<LogSummary> logs;
  {
    Bundle merged = Bundle::create(draft);
    counts = merge_bundles(inputs, merged);
    logs = match_logs(merged);
  }
  const bool changed = !output_exists || counts.adds_to_first;
  if (changed && output_exists) fs::permissions(draft, fs::status(output).permissions(), ignored);
  if (changed) fs::rename(draft, output);

  if (request.wants_json()) {
    Json report = new_report();
    report.update({{"path", request.output},
                   {"changed", changed},
                   {"runs", counts.runs},
                   {"candidates", counts.candidates},
                   {"duplicates", counts.duplicates},
                   {"logs", logs_json(logs)}});
    print_json(report);
    return 0;
  }
  print(paragraph(
      fmt::format("{} {}: {}, {}{}.", changed ? "Wrote" : "Nothing is new to", request.output,
                  counted(counts.runs, "run"), counted(counts.candidates, "candidate"),
                  counts.duplicates == 0
                      ? ""
                      : fmt::format("; {} left out", counted(counts.duplicates, "duplicate")))));
  for (const std::string& note : log_notes(logs)) print(paragraph(note));
  return 0;
}

}  // namespace tvtriage::cli
