#pragma once

#include <vector>

#include "triage/inspection/tokens.h"

namespace tvtriage {

struct SharedVariable {
  std::string_view name;
  Amount bytes;
  std::int64_t alignment = 1;
  bool is_dynamic = false;
};

// What one statement, without its semicolon, declares in shared memory. Most declare nothing.
std::vector<SharedVariable> shared_variables(Tokens statement, Language language);

// The total size of the static variables, laid out in order with padding.
Amount bytes_together(const std::vector<SharedVariable>& variables);

}  // namespace tvtriage
