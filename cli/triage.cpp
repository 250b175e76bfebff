#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "cli/bundles.h"
#include "cli/commands.h"
#include "cli/progress_bar.h"
#include "cli/terminal.h"
#include "report/findings_report.h"
#include "report/html_report.h"
#include "share/private_report.h"
#include "triage/inputs.h"

namespace tvtriage::cli {

namespace {

Triage read_inputs(const TriageRequest& request, const Catalogue& catalogue) {
  for (const std::string& input : request.inputs) recover_if_killed(input);
  ProgressBar bar;
  return triage_inputs(request.inputs, catalogue, request.device,
                       [&](std::uint64_t bytes, std::uint64_t total) { bar.update(bytes, total); });
}

std::string name_of_inputs(const std::vector<std::string>& inputs) {
  if (inputs.size() > 1) return fmt::format("{} inputs", inputs.size());
  return inputs.front() == "-" ? "standard input" : inputs.front();
}

std::string page_for(const TriageRequest& request, const Triage& triage,
                     const Catalogue& catalogue) {
  std::optional<Bundle> bundle;
  if (triage.of_one_bundle) bundle.emplace(Bundle::open(request.inputs.front()));
  if (request.format == "markdown")
    return private_bug_report(triage, bundle ? &*bundle : nullptr, !request.no_redact,
                              request.patterns);
  const std::string name = name_of_inputs(request.inputs);
  if (!bundle) return triage_html(triage, name, nullptr, nullptr);
  Examiner examiner(*bundle, catalogue, request.device);
  return triage_html(triage, name, &*bundle, &examiner);
}

}  // namespace

int run(const TriageRequest& request, const Catalogue& catalogue) {
  if (!request.patterns.empty() && request.format != "markdown")
    throw Error("--redact applies to --format markdown; for the others, export first");
  const Triage triage = read_inputs(request, catalogue);
  if (request.wants_json()) {
    print_json(triage_json(triage));
  } else if (request.format != "text") {
    print(page_for(request, triage, catalogue));
  } else {
    print(triage_text(triage, name_of_inputs(request.inputs), style_of(STDOUT_FILENO),
                      request.all ? Length::kAll : Length::kOneScreen));
  }
  const auto trips = [&](const Finding& finding) {
    const Scope scope = finding.diagnosis.scope;
    return request.fail_on == "any" ? scope != Scope::kExpected : request.fail_on == name_of(scope);
  };
  return std::any_of(triage.findings.begin(), triage.findings.end(), trips) ? kFailed : 0;
}

}  // namespace tvtriage::cli
