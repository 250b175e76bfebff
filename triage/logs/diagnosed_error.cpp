#include "triage/logs/diagnosed_error.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/scanning.h"
#include "base/text.h"

namespace tvtriage {
namespace {

constexpr std::string_view kCapture =
    "put `tvtriage capture --` before your tuning command, as in "
    "`tvtriage capture -- python tune.py`.";

std::string advice_for_log(const Diagnosis& diagnosis, bool only_an_outcome) {
  const bool is_specific = diagnosis.known() || diagnosis.advice != diagnosis.cause->advice;
  const std::string known = is_specific ? diagnosis.advice + " " : "";
  if (diagnosis.cut_off) {
    return fmt::format("{}The error is cut off in this log. To get all of it, {}", known, kCapture);
  }
  if (contains(known, "`tvtriage show") || contains(known, "`tvtriage replay")) {
    return fmt::format("{}`show` and `replay` need a bundle: {}", known, kCapture);
  }
  if (is_specific) return diagnosis.advice;
  if (only_an_outcome) {
    return fmt::format("This log has no error message for them. To get one, {}", kCapture);
  }
  return fmt::format("To record the whole error with its kernel and the worker's output, {}",
                     kCapture);
}

}  // namespace

bool DiagnosedError::can_explain(const DiagnosedError& other) const {
  return other.kind().cause->symptom && !kind().generic &&
         kind().cause->can_explain(other.kind().cause->id);
}

bool DiagnosedError::raised_while_allocating() const {
  constexpr std::array<std::string_view, 7> kFrames = {
      "in alloc_", "in default_alloc_", "in empty",     "nd.empty(",
      "nd.array(", "AllocDataSpace",    "cudaSetDevice"};
  std::string_view text = block.text();
  text = take_exception(text);
  return std::any_of(kFrames.begin(), kFrames.end(),
                     [&](auto frame) { return text.find(frame) != std::string_view::npos; });
}

Diagnosis DiagnosedError::explain(std::string_view file, std::string_view subject) const {
  Diagnosis diagnosis = message_diagnoser.explain();
  for (Evidence& evidence : diagnosis.evidence) {
    evidence.where =
        fmt::format("{}{}{}{}", subject, subject.empty() ? "" : ", ",
                    file.empty() ? "line " : std::string(file) + ":", block.line_of(evidence.text));
  }
  diagnosis.advice = advice_for_log(diagnosis, only_an_outcome || diagnosis.evidence.empty());
  return diagnosis;
}

Diagnosis DiagnosedError::explain_with(const DiagnosedError& symptom, std::string_view file,
                                       std::string_view subject) const {
  Diagnosis diagnosis = explain(file, "");
  diagnosis.symptom = symptom.kind().cause;
  diagnosis.evidence.push_back(symptom.explain(file, subject).evidence.front());
  return diagnosis;
}

}  // namespace tvtriage
