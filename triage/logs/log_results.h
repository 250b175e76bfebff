#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "triage/logs/unattributed_errors.h"

namespace tvtriage {

// A tuner's own name for a candidate, such as "Trial #3".
struct TrialName {
  std::string_view label;
  std::int64_t number = 0;
};

// Numbers the candidates that the log readers report, and diagnoses their failures.
class LogResults {
 public:
  LogResults(const Catalogue& catalogue, TriageBuilder& builder);

  // Evidence will cite the file as `name`, unless that is empty.
  void start_file(const std::string& name);
  std::int64_t new_task(std::string_view name = "") { return builder_.new_task(name); }
  UnattributedErrors& unattributed() { return unattributed_; }

  // `best` is the fastest of them, counted from 1, if the log gives times.
  void add_passed(std::int64_t count, std::int64_t task, BestCandidate best = {});
  void add_unreported(std::int64_t count, std::int64_t task, bool some_passed = false);
  // Takes the text, and leaves `block` empty.
  Kind add_failed(ErrorBlock& block, TrialName name, std::int64_t task);
  // Failures of which the log says no more than `outcome`.
  std::optional<Kind> add_failed_silently(std::int64_t count, std::string_view outcome,
                                          std::int64_t line, std::int64_t task);
  void attach(const Kind& kind, const std::vector<Attribution>& attributions) {
    builder_.findings.attach(kind, attributions);
  }
  void add_note(std::string note) { builder_.add_note(std::move(note)); }
  // For records that could not be read, without which the run cannot count as healthy.
  void add_unread(std::string note) {
    builder_.has_unread_parts = true;
    add_note(std::move(note));
  }

 private:
  Occurrence count_failed(const Kind& kind, std::int64_t count, std::int64_t task);

  const Catalogue& catalogue_;
  TriageBuilder& builder_;
  UnattributedErrors unattributed_;
  std::string file_;
  DiagnosedError error_;
  std::map<std::string, Kind, std::less<>> kind_of_outcome_;  // the readers have only a few
};

}  // namespace tvtriage
