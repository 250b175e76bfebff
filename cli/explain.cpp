#include <unistd.h>

#include "cli/commands.h"
#include "cli/terminal.h"
#include "report/cause_report.h"

namespace tvtriage::cli {

int run(const ExplainRequest& request, const Catalogue& catalogue) {
  const Signature* chosen = request.cause.empty() ? nullptr : &catalogue.cause(request.cause);
  std::vector<const Signature*> causes;
  for (const Signature& cause : catalogue.signatures()) {
    if (chosen == nullptr || chosen == &cause) causes.push_back(&cause);
  }
  if (request.format == "markdown") {
    print(causes_markdown(causes));
    return 0;
  }
  if (!request.wants_json()) {
    print(chosen == nullptr ? cause_list_text(catalogue.signatures())
                            : cause_text(*chosen, style_of(STDOUT_FILENO)));
    return 0;
  }
  Json report = new_report();
  for (const Signature* cause : causes) report["causes"].push_back(cause_json(*cause));
  print_json(report);
  return 0;
}

}  // namespace tvtriage::cli
