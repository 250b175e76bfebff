#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "cli/bundles.h"
#include "cli/commands.h"
#include "cli/progress_bar.h"
#include "cli/terminal.h"
#include "export/private_report.h"
#include "report/findings_report.h"
#include "report/html_report.h"
#include "triage/diagnosis/focus.h"
#include "triage/diagnosis/inputs.h"

namespace tvtriage::cli {

namespace {

// Puts a file in place of standard input, so that it can be read twice.
void make_input_seekable() {
  const TempDir folder;
  const Fd copy = open_file(folder.path() / "input", O_RDWR | O_CREAT, 0600);
  std::array<char, 64 * kKiB> chunk;
  while (const std::size_t count = read_fully(STDIN_FILENO, chunk.data(), chunk.size()))
    write_fully(copy.get(), {chunk.data(), count});
  ::dup2(copy.get(), STDIN_FILENO);
  ::lseek(STDIN_FILENO, 0, SEEK_SET);
}

Triage read_inputs(const TriageRequest& request, const Catalogue& catalogue) {
  for (const std::string& input : request.inputs) recover_if_killed(input);
  ProgressBar bar;
  return triage_inputs(
      request.inputs, catalogue, request.device,
      {[&](std::uint64_t bytes, std::uint64_t total) { bar.update(bytes, total); }, go_on_after});
}

std::string name_of_inputs(const std::vector<std::string>& inputs) {
  if (inputs.size() > 1) return fmt::format("{} inputs", inputs.size());
  return inputs.front() == "-" ? "standard input" : inputs.front();
}

std::string page_for(const TriageRequest& request, Triage triage, const Catalogue& catalogue) {
  std::optional<Bundle> bundle;
  if (triage.of_one_bundle) bundle.emplace(Bundle::open(triage.bundle));
  if (!request.cause.empty()) keep_only_cause(triage, catalogue.cause(request.cause));
  if (request.candidate) {
    if (!bundle) throw Error("--candidate needs one bundle; a log keeps too little of a candidate");
    Diagnoser diagnoser(*bundle, catalogue, request.device);
    focus_on_candidate(triage, bundle->candidate(*request.candidate), diagnoser);
    std::erase_if(triage.findings, [&](const Finding& each) {
      return each.candidates.empty() || each.example() != triage.subject;
    });
  }
  if (request.format == "markdown")
    return private_bug_report(triage, bundle ? &*bundle : nullptr, request.inputs,
                              !request.no_redact, request.patterns, warn);
  const std::string name = name_of_inputs(request.inputs);
  if (!bundle) return triage_html(triage, name, nullptr, nullptr);
  Diagnoser diagnoser(*bundle, catalogue, request.device);
  return triage_html(triage, name, &*bundle, &diagnoser);
}

bool meets(const Triage& triage, std::string_view condition) {
  if (condition == "any") return triage.status == Status::kFailures;
  if (condition == "inconclusive") return triage.status == Status::kInconclusive;
  if (condition == "empty-task")
    return std::any_of(triage.tasks.begin(), triage.tasks.end(),
                       std::mem_fn(&TaskSummary::is_empty));
  return std::any_of(triage.findings.begin(), triage.findings.end(),
                     [](const Finding& each) { return each.diagnosis.scope == Scope::kSetup; });
}

}  // namespace

int run(const TriageRequest& request, const Catalogue& catalogue) {
  if (!request.patterns.empty() && request.format != "markdown")
    throw Error("--redact applies to --format markdown; for the others, export first");
  if ((!request.cause.empty() || request.candidate) && request.format != "markdown")
    throw Error("--cause and --candidate apply to --format markdown; see `list` and `show`");
  const bool reads_twice = request.format == "markdown" &&
                           std::count(request.inputs.begin(), request.inputs.end(), "-") > 0;
  if (reads_twice) make_input_seekable();
  const Triage triage = read_inputs(request, catalogue);
  if (reads_twice) ::lseek(STDIN_FILENO, 0, SEEK_SET);
  if (request.wants_json()) {
    print_json(triage_json(triage));
  } else if (request.format != "text") {
    print(page_for(request, triage, catalogue));
  } else {
    print(triage_text(triage, name_of_inputs(request.inputs), style_of(STDOUT_FILENO),
                      request.all ? Length::kAll : Length::kOneScreen));
  }
  const auto is_met = [&](const std::string& condition) { return meets(triage, condition); };
  return std::any_of(request.fail_on.begin(), request.fail_on.end(), is_met) ? kFailed : 0;
}

}  // namespace tvtriage::cli
