#include "triage/matching/diagnosis.h"

#include <fmt/core.h>

#include <algorithm>

#include "triage/matching/facts.h"
#include "triage/matching/fingerprint.h"
#include "triage/matching/message_diagnoser.h"
#include "triage/matching/python_stack.h"

namespace tvtriage {

int index_of(const Kind& kind, std::vector<Kind>& kinds) {
  auto found = std::find_if(kinds.begin(), kinds.end(),
                            [&](const Kind& each) { return each.same_as(kind); });
  if (found == kinds.end()) found = kinds.insert(found, kind);
  return static_cast<int>(found - kinds.begin());
}

FailureText text_of(const Failure& failure, std::string& ending) {
  // How the process ended is put into words, so that signatures decide on it as on any message.
  ending.clear();
  if (failure.ending.known()) {
    ending = fmt::format("the {} {}{}", failure.ending.ended_run ? "tuner" : failure.process,
                         describe(failure.ending),
                         failure.ending.timeout_seconds ? whereabouts(failure.stack) : "");
  }
  return {failure.error, failure.output,     ending,
          failure.step,  failure.device_log, &failure.context};
}

Diagnosis diagnose(const Failure& failure, const Catalogue& catalogue) {
  std::string ending;
  MessageDiagnoser message_diagnoser(catalogue);
  message_diagnoser.match(text_of(failure, ending));
  return message_diagnoser.explain();
}

Diagnosis proven(const Catalogue& catalogue, std::string_view proof, Json facts, Evidence evidence,
                 const RunContext& context) {
  const Signature& cause = catalogue.cause_shown_by(proof);
  add_looked_up_facts(cause, facts);
  const auto text_of_fact = [&](const std::string& fact) {
    return plain_text(member(facts, fact));
  };
  Diagnosis diagnosis{{&cause, cause.scope, variant_from(cause.distinct_by, text_of_fact)}};
  diagnosis.facts = std::move(facts);
  diagnosis.evidence = {std::move(evidence)};
  diagnosis.situation = proof;
  advise(diagnosis, context);
  return diagnosis;
}

void advise(Diagnosis& diagnosis, RunContext context) {
  const Pattern* pattern = diagnosis.pattern;
  // A tuner's own message shows that it took part.
  if (pattern != nullptr && pattern->owner != nullptr) context.tuner = pattern->owner;
  const bool pattern_has_it =
      pattern != nullptr && !pattern->advice.empty() && pattern->situation == diagnosis.situation;
  diagnosis.advice = fill_in(
      pattern_has_it ? pattern->advice : diagnosis.cause->advice_for(diagnosis.situation, context),
      diagnosis.facts);
}

}  // namespace tvtriage
