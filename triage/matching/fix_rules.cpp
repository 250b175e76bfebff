#include "triage/matching/fix_rules.h"

namespace tvtriage {

void add_fix(Diagnosis& diagnosis, const FixInputs& inputs, const Catalogue& catalogue) {
  const Tuner* tuner = diagnosis.context.tuner;
  const FixRules* rules = tuner == nullptr ? nullptr : code_of<FixRules>(*tuner);
  if (rules == nullptr || !diagnosis.known() || diagnosis.cause->is_own) return;
  diagnosis.fix.reset();
  diagnosis.fix_subject.awaits_survey = false;
  rules->cure(diagnosis, inputs, catalogue);
  if (diagnosis.fix)
    diagnosis.fix->lines = rules->lines_for(diagnosis.fix->changes, inputs, diagnosis.context);
  advise(diagnosis);
}

}  // namespace tvtriage
