#include "triage/matching/diagnosis.h"

#include <fmt/format.h>

#include <algorithm>

#include "bundle/tuner_base.h"
#include "triage/matching/facts.h"
#include "triage/matching/fingerprint.h"
#include "triage/matching/message_diagnoser.h"
#include "triage/matching/python_stack.h"

namespace tvtriage {
namespace {

// A tuner's own message shows that it took part, unless the run is known to be that of a tuner
// which prints such messages too. The default tuner shares some with the others, so there a clue
// decides.
const Tuner* tuner_to_advise(const RunContext& context, const Tuner* owner) {
  const Tuner* named = context.tuner_is_assumed ? tuner_called(context.tuner_name) : nullptr;
  const Tuner* shown = named != nullptr ? named : context.tuner;
  if (owner == nullptr || owner == base_of(shown)) return shown;
  return named != nullptr && (owner->is_default || named->is_default) ? named : owner;
}

}  // namespace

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
  if (!context.target.empty()) cause.vocabulary->infer(context.target, diagnosis.context);
  advise(diagnosis, context);
  return diagnosis;
}

void advise(Diagnosis& diagnosis, RunContext context) {
  const Pattern* pattern = diagnosis.pattern;
  const Signature& cause = *diagnosis.cause;
  for (const auto field : {&RunContext::tuner_name, &RunContext::backend, &RunContext::platform,
                           &RunContext::runner}) {
    if ((context.*field).empty()) context.*field = diagnosis.context.*field;
  }
  const Tuner* owner = pattern != nullptr ? pattern->owner : nullptr;
  context.tuner = tuner_to_advise(context, owner);
  if (!takes_advice_from(context.tuner, owner)) {
    pattern = diagnosis.pattern = nullptr;
    diagnosis.situation.clear();
  }
  const bool pattern_has_it =
      pattern != nullptr && !pattern->advice.empty() && pattern->situation == diagnosis.situation;
  const std::string& whole =
      pattern_has_it ? pattern->advice : cause.advice_for(diagnosis.situation, context);
  diagnosis.advice = cause.vocabulary->write(
      cause.is_own ? whole : without_useless_commands(whole, context.source), diagnosis.facts,
      context);
  diagnosis.context = std::move(context);
}

}  // namespace tvtriage
