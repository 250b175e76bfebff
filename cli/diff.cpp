#include <unistd.h>

#include "cli/bundles.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "report/diff_report.h"

namespace tvtriage::cli {

int run(const DiffRequest& request, const Catalogue& catalogue) {
  const Bundle bundle = open_bundle(request.bundle);
  const Candidate first = bundle.candidate(request.number);
  Diagnoser diagnoser(bundle, catalogue, request.device);
  const Candidate second =
      request.other ? bundle.candidate(*request.other) : nearest_pass(bundle, first, diagnoser);
  const Comparison comparison = compare(bundle, first, second, diagnoser);
  if (request.wants_json()) {
    print_json(diff_json(comparison));
  } else {
    print(diff_text(comparison, style_of(STDOUT_FILENO)));
  }
  return 0;
}

}  // namespace tvtriage::cli
