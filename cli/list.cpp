#include <unistd.h>

#include "cli/bundles.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "report/candidate_report.h"
#include "triage/diagnosis/diagnoser.h"

namespace tvtriage::cli {

int run(const ListRequest& request, const Catalogue& catalogue) {
  const Signature* cause = request.cause.empty() ? nullptr : &catalogue.cause(request.cause);
  const Bundle bundle = open_bundle(request.bundle);
  Diagnoser diagnoser(bundle, catalogue, request.device);
  Json rows = Json::array();
  std::string text = list_heading(style_of(STDOUT_FILENO));
  bundle.for_each_candidate([&](const Candidate& candidate) {
    const CandidateView view{candidate, diagnoser.task(candidate.task),
                             diagnoser.diagnose(candidate)};
    if (request.failed && !view.diagnosis) return;
    if (cause != nullptr && (!view.diagnosis || view.diagnosis->cause != cause)) return;
    if (request.wants_json()) {
      rows.push_back(list_json(view));
    } else {
      text += list_line(view);
    }
  });
  if (request.wants_json()) {
    Json report = new_report();
    report["candidates"] = std::move(rows);
    print_json(report);
  } else {
    print(text);
  }
  return 0;
}

}  // namespace tvtriage::cli
