#include "tuners/tvm/fixes/cure.h"

#include <re2/re2.h>

#include "triage/diagnosis/artifact_rules.h"
#include "tuners/tvm/fixes/script_lines.h"
#include "tuners/tvm/fixes/targets.h"

namespace tvtriage::tvm_fixes {

int Cure::release() const {
  int minor = 0;
  RE2::PartialMatch(plain_text(of_tvm("version")), R"(^0\.(\d{1,3}))", &minor);
  return minor;
}

void Cure::change(const char* kind, const Json& changes, std::string_view situation) {
  if (changes.empty()) return;
  if (!diagnosis.fix) diagnosis.fix.emplace();
  diagnosis.fix->changes[kind] = changes;
  if (!situation.empty()) diagnosis.situation = situation;
}

void Cure::rename(std::string_view proof, Json facts, Evidence evidence, Confidence confidence) {
  Diagnosis better =
      proven(catalogue, proof, std::move(facts), std::move(evidence), diagnosis.context);
  better.confidence = confidence;
  diagnosis = in_place_of(diagnosis, std::move(better));
}

namespace {

class TvmFixRules : public FixRules {
 public:
  void cure(Diagnosis& diagnosis, const FixInputs& inputs,
            const Catalogue& catalogue) const override {
    std::string& runner = diagnosis.context.runner;
    if (runner.empty() && !inputs.device.address().empty()) runner = "remote";
    Cure cure{diagnosis, inputs, catalogue};
    for (const auto rule : {find_faulty_installation, cure_wrong_machine, cure_lacking_instructions,
                            cure_cuda_architecture, cure_unnamed_compiler, cure_invalid_target,
                            cure_overstated_limits, cure_time_limit, cure_tracker_key})
      rule(cure);
  }

  std::vector<std::string> lines_for(const Json& changes, const FixInputs& inputs,
                                     const RunContext& context) const override {
    return script_lines(changes, inputs, context);
  }

  Target changed_target(const Target& target, const Json& changes) const override {
    return changed(target, changes);
  }
};

const TunerCode<FixRules, TvmFixRules> kFixRules("tvm");

}  // namespace
}  // namespace tvtriage::tvm_fixes
