#include <unistd.h>

#include <algorithm>

#include "cli/commands.h"
#include "cli/terminal.h"
#include "report/findings_report.h"

namespace tvtriage::cli {

int run(const TriageRequest& request) {
  const Triage triage = triage_bundle(Bundle::open(request.input), Catalogue::builtin());
  if (request.wants_json()) {
    print_json(triage_json(triage));
  } else {
    print(triage_text(triage, request.input, style_of(STDOUT_FILENO)));
  }
  const auto trips = [&](const Finding& finding) {
    const Scope scope = finding.diagnosis.scope;
    return request.fail_on == "any" ? scope != Scope::kExpected : request.fail_on == name_of(scope);
  };
  return std::any_of(triage.findings.begin(), triage.findings.end(), trips) ? kFailed : 0;
}

}  // namespace tvtriage::cli
