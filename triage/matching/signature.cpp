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

bool Signature::can_explain(const Signature& other) const {
  return std::find(explains.begin(), explains.end(), other.id) != explains.end();
}

const std::string& Signature::advice_for(std::string_view situation,
                                         const RunContext& context) const {
  const std::string* text = best_advice(advice_cases, situation, context);
  return text != nullptr ? *text : advice;
}

}  // namespace tvtriage
