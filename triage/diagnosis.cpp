#include "triage/diagnosis.h"

#include <fmt/core.h>

#include "triage/assessment.h"

namespace tvtriage {

Diagnosis diagnose(const Failure& failure, const Catalogue& catalogue) {
  // How the process ended is put into words, so that signatures decide on it as on any message.
  const std::string ending =
      failure.ending.known() ? fmt::format("the {} {}", failure.process, describe(failure.ending))
                             : "";
  Assessment assessment(catalogue);
  assessment.assess({failure.error, failure.output, ending, failure.step});
  return assessment.explain();
}

}  // namespace tvtriage
