// TVM's targets, as the JSON that `Target.export` gives.
#pragma once

#include "triage/matching/fix_rules.h"

namespace tvtriage::tvm_fixes {

// The part that says what the CPU is: the host's if there is one. Null for a GPU with no host.
const Json& cpu_part(const Target& target);
// A merge patch that sets `values` in that part, and removes its other keys that describe a CPU.
Json cpu_changes(const Target& target, const Json& values);
// "aarch64" for the triple "arm64-apple-darwin" and for the machine "AArch64". Empty if unknown.
std::string architecture_of(std::string_view triple_or_machine);

Target changed(const Target& target, const Json& changes);
// Reads "llvm -mcpu=x -num-cores 4".
Json parse_target_string(std::string_view text);

}  // namespace tvtriage::tvm_fixes
