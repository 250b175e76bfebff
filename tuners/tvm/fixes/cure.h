// Works out the fix for one diagnosis. Each rule looks only at the causes that it is for.
#pragma once

#include "triage/matching/fix_rules.h"

namespace tvtriage::tvm_fixes {

struct Cure {
  Diagnosis& diagnosis;
  const FixInputs& inputs;
  const Catalogue& catalogue;

  bool is(std::string_view cause) const { return diagnosis.cause->id == cause; }
  bool is_remote() const { return diagnosis.context.runner == "remote"; }
  bool is_local() const { return diagnosis.context.runner == "local"; }
  bool failed_in_build() const { return diagnosis.context.step == Step::kBuild; }
  const Target& target() const { return inputs.task.target; }
  std::string fact(std::string_view name) const { return text_member(diagnosis.facts, name); }
  // What capture recorded of the host's TVM, or what was learnt of the device.
  const Json& of_tvm(std::string_view key) const {
    return member(member(inputs.environment, "tvm"), key);
  }
  const Json& of_device(std::string_view key) const { return member(inputs.device.json(), key); }
  // 27 for TVM 0.27. 0 if it is unknown.
  int release() const;

  // `kind` is "target", "environment" or "settings". Empty `changes` do nothing.
  void change(const char* kind, const Json& changes, std::string_view situation);
  // Names the cause that lists `proof` in place of the present one.
  void rename(std::string_view proof, Json facts, Evidence evidence, Confidence confidence);
};

// In machine_rules.cpp.
void cure_wrong_machine(Cure& cure);
void cure_lacking_instructions(Cure& cure);
void cure_cuda_architecture(Cure& cure);
void cure_unnamed_compiler(Cure& cure);

// In setting_rules.cpp.
void cure_invalid_target(Cure& cure);
void cure_overstated_limits(Cure& cure);
void cure_time_limit(Cure& cure);
void cure_tracker_key(Cure& cure);
void find_faulty_installation(Cure& cure);

}  // namespace tvtriage::tvm_fixes
