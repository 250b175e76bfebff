#include "triage/logs/diagnosed_error.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "bundle/tuner_base.h"
#include "triage/matching/fix_rules.h"

namespace tvtriage {
namespace {

void take_tuner_from(const LogStart& log_start, Diagnosis& diagnosis) {
  if (!diagnosis.context.tuner_name.empty()) return;
  const std::string& shown = log_start.tuner_name(*diagnosis.cause->vocabulary);
  const Tuner* tuner = tuner_called(shown);
  if (tuner == nullptr || tuner == &default_tuner()) return;
  diagnosis.context.tuner_name = shown;
  advise(diagnosis);
}

// Points to capture only where the log lacks something that a bundle would have.
std::string advice_for_log(const Diagnosis& diagnosis, bool only_an_outcome,
                           const Catalogue& catalogue) {
  const Pattern* pattern = diagnosis.pattern;
  const bool is_specific = diagnosis.known() || !diagnosis.situation.empty() ||
                           (pattern != nullptr && !pattern->advice.empty());
  std::string own = is_specific ? diagnosis.advice : "";
  const auto general = [&](std::string_view situation) {
    return catalogue.general_advice(situation, diagnosis.context, {{"advice", own}});
  };
  if (diagnosis.cut_off) return general("log-cut-off");
  if (diagnosis.cause->symptom && !diagnosis.fix && diagnosis.situation.empty())
    return general("log-shows-symptom");
  if (is_specific) return own;
  return general(only_an_outcome ? "log-without-message" : "log-unknown-error");
}

}  // namespace

bool DiagnosedError::can_explain(const DiagnosedError& other) const {
  return other.kind().cause->symptom && !kind().generic &&
         kind().cause->can_explain(*other.kind().cause);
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
  if (log_start != nullptr) take_tuner_from(*log_start, diagnosis);
  add_fix(diagnosis, {}, message_diagnoser.catalogue());
  diagnosis.lacks_message = only_an_outcome || diagnosis.evidence.empty();
  diagnosis.advice =
      advice_for_log(diagnosis, diagnosis.lacks_message, message_diagnoser.catalogue());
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
