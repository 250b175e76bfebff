#include "bundle/merge.h"

#include "base/host.h"
#include "base/text.h"
#include "cli/bundles.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "report/log_report.h"
#include "triage/device_logs/device_logs.h"

namespace tvtriage::cli {
namespace {

// A merge renumbers what a spool refers to, so its events could no longer be added.
void require_no_spool_elsewhere(const Bundle& output) {
  for (const Run& run : output.runs()) {
    const std::string host = text_member(member(run.environment, "host"), "name");
    if (run.spool.path.empty() || host == text_member(describe_host(), "name")) continue;
    throw Error("{}: its capture on {} has not finished; give another name with -o", output.label(),
                clip(host, 80));
  }
}

// An output that exists is the first input, so that nothing in it is lost or renumbered. Inputs are
// opened one at a time, since there may be more of them than file descriptors.
MergeCounts merge_inputs(const MergeRequest& request, bool output_exists, Bundle& merged) {
  BundleMerger merger(merged);
  if (output_exists) {
    const Bundle output = Bundle::open(request.output);
    require_no_spool_elsewhere(output);
    merger.add(output);
  }
  for (const std::string& input : request.bundles) {
    for (const std::string& name : bundles_in(input)) merger.add(Bundle::open(name));
  }
  return merger.finish();
}

}  // namespace

int run(const MergeRequest& request, const Catalogue& /*catalogue*/) {
  for (const std::string& input : request.bundles) recover_if_killed(input);
  const WriteLock::Pointer lock = lock_for_change(request.output);
  std::error_code ignored;
  const bool output_exists = fs::exists(request.output, ignored);
  if (output_exists && !Bundle::is_database(request.output))
    throw Error("{}: it exists and is not a .tvt; give another name with -o", request.output);

  const fs::path draft = create_at_free_name(lock->scratch() / "merged.tvt");
  MergeCounts counts;
  std::vector<LogSummary> logs;
  {
    Bundle merged = Bundle::create(draft, request.output);
    counts = merge_inputs(request, output_exists, merged);
    logs = match_logs(merged);
  }
  const bool changed = !output_exists || counts.adds_to_first;
  if (changed) lock->replace_with(draft);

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
