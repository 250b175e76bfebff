#pragma once

#include "triage/matching/fix_rules.h"

namespace tvtriage::tvm_fixes {

// The name of the script's own `f_build`. Empty if it has none.
std::string build_function_of(const Task& task);

// A fix's changes as Python. A line that is not a statement says where it goes.
std::vector<std::string> script_lines(const Json& changes, const FixInputs& inputs,
                                      const RunContext& context);

}  // namespace tvtriage::tvm_fixes
