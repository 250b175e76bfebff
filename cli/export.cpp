#include "base/text.h"
#include "bundle/zip_form.h"
#include "cli/bundles.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "report/findings_report.h"
#include "report/run_report.h"
#include "triage/bundle_triage.h"

namespace tvtriage::cli {
namespace {

constexpr std::uintmax_t kGitHubLimit = 25'000'000;

// The zip is written aside and renamed, so that its name never holds half of one.
fs::path publish_zip(const Bundle& bundle, const std::set<std::int64_t>& selection,
                     const Triage& triage, const fs::path& wanted) {
  fs::path path = create_at_free_name(wanted);
  try {
    const TempDir aside(fs::absolute(path).parent_path());
    const fs::path draft = aside.path() / path.filename();
    write_zip(bundle, selection, export_summary(bundle, triage, path.filename().native()), draft);
    fs::rename(draft, path);
  } catch (...) {
    fs::remove(path);
    throw;
  }
  return path;
}

}  // namespace

int run(const ExportRequest& request, const Catalogue& catalogue) {
  const Bundle bundle = open_bundle(request.input);
  std::set<std::int64_t> selection;
  for (const std::int64_t number : request.numbers)
    selection.insert(bundle.candidate(number).number);
  const Triage triage = triage_bundle(bundle, catalogue, request.device);
  const fs::path path = publish_zip(bundle, selection, triage, request.output);
  const std::uintmax_t size = fs::file_size(path);

  if (path != request.output)
    tell(fmt::format("{} exists; wrote {}", request.output, path.native()));
  if (size > kGitHubLimit)
    tell("this is over GitHub's 25 MB; name the candidates whose files to keep");
  if (request.wants_json()) {
    Json report = new_report();
    report["path"] = path.native();
    report["bytes"] = size;
    report["candidates"] = counts_json(triage.counts);
    print_json(report);
    return 0;
  }
  const std::string kept =
      selection.empty() ? "" : fmt::format(", the files of {}", selection.size());
  print(fmt::format("Wrote {} ({} kB): {}{}.\n", printable_line(path.native()), (size + 999) / 1000,
                    counted(triage.counts.total, "candidate"), kept));
  print(
      "Nothing is redacted: it holds your command, paths, host name and kernels. Look before "
      "sharing.\n");
  return 0;
}

}  // namespace tvtriage::cli
