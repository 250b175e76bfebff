#include "triage/matching/signature.h"

#include <algorithm>
#include <array>

namespace tvtriage {

std::string_view name_of(Scope scope) {
  constexpr std::array<std::string_view, 3> kNames = {"setup", "candidate", "expected"};
  return kNames.at(static_cast<std::size_t>(scope));
}

std::string_view name_of(Confidence confidence) {
  constexpr std::array<std::string_view, 3> kNames = {"certain", "likely", "possible"};
  return kNames.at(static_cast<std::size_t>(confidence));
}

bool Signature::can_explain(std::string_view symptom_id) const {
  return std::find(explains.begin(), explains.end(), symptom_id) != explains.end();
}

}  // namespace tvtriage
