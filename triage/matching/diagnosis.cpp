#include "triage/matching/diagnosis.h"

#include <fmt/core.h>

#include <algorithm>

#include "triage/matching/message_diagnoser.h"

namespace tvtriage {

int index_of(const Kind& kind, std::vector<Kind>& kinds) {
  auto found = std::find_if(kinds.begin(), kinds.end(),
                            [&](const Kind& each) { return each.same_as(kind); });
  if (found == kinds.end()) found = kinds.insert(found, kind);
  return static_cast<int>(found - kinds.begin());
}

FailureText text_of(const Failure& failure, std::string& ending) {
  // How the process ended is put into words, so that signatures decide on it as on any message.
  ending = failure.ending.known()
               ? fmt::format("the {} {}", failure.process, describe(failure.ending))
               : "";
  return {failure.error, failure.output, ending, failure.step, failure.device_log};
}

Diagnosis diagnose(const Failure& failure, const Catalogue& catalogue) {
  std::string ending;
  MessageDiagnoser message_diagnoser(catalogue);
  message_diagnoser.match(text_of(failure, ending));
  return message_diagnoser.explain();
}

}  // namespace tvtriage
