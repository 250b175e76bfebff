#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "triage/logs/error_block.h"
#include "triage/matching/message_diagnoser.h"

namespace tvtriage {

// The first part of a file, which may show whose log it is.
class LogStart {
 public:
  explicit LogStart(std::string_view text = {}) : text_(text) {}

  // Searches only once, since a log may have thousands of findings.
  const std::string& tuner_name(const AdviceVocabulary& vocabulary) const {
    if (!tuner_name_) tuner_name_ = vocabulary.tuner_shown_by(text_);
    return *tuner_name_;
  }

 private:
  std::string text_;
  mutable std::optional<std::string> tuner_name_;
};

// An error from a log, with its diagnosis. The diagnoser holds views into `block`.
struct DiagnosedError {
  explicit DiagnosedError(const Catalogue& catalogue) : message_diagnoser(catalogue) {}

  void diagnose() { message_diagnoser.match({.error = block.text()}); }
  const Kind& kind() const { return message_diagnoser.kind(); }
  bool can_explain(const DiagnosedError& other) const;
  bool raised_while_allocating() const;

  // `file` and `subject` say where the evidence is from; either may be empty.
  Diagnosis explain(std::string_view file, std::string_view subject) const;
  // The same for an error that showed itself as `symptom`, elsewhere in the log.
  Diagnosis explain_with(const DiagnosedError& symptom, std::string_view file,
                         std::string_view subject) const;

  ErrorBlock block;
  MessageDiagnoser message_diagnoser;
  const LogStart* log_start = nullptr;  // shows the tuner, where the error does not
  bool only_an_outcome = false;         // the log has no message, and the text is our summary of it
};

}  // namespace tvtriage
