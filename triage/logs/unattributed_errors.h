#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "triage/diagnosis/triage_builder.h"
#include "triage/logs/diagnosed_error.h"

namespace tvtriage {

// The errors that no tuner attributed to a candidate: tracebacks, and what servers and tools
// print. Each is held for a while, since it may be the cause or the symptom of one nearby.
class UnattributedErrors {
 public:
  enum class Form { kMessages, kException, kTraceback };

  explicit UnattributedErrors(const Catalogue& catalogue) : catalogue_(catalogue) {}

  void start_file(std::string name);
  void set_log_start(std::string_view text) { log_start_ = LogStart(text); }
  const LogStart& log_start() const { return log_start_; }
  // Notes that a server loads a module. `text` begins with the module's path.
  void add_load(std::string_view text);
  // Takes the text, and leaves `block` empty.
  void add(ErrorBlock& block, Form form);
  // A line that only calls itself an error. It counts unless a better known error is near it.
  void add_error_line(std::string_view text, std::int64_t line);
  // A candidate's error is such a one.
  void note_failure(const ErrorBlock& block) { cover(block); }
  // Call when the run makes progress: any transient errors were retried successfully, and are
  // dropped.
  void note_progress() {
    if (has_transient_) drop_transient();
  }

  // Removes and returns an earlier error that explains a candidate's `symptom`, or null.
  std::unique_ptr<DiagnosedError> take_cause_of(const DiagnosedError& symptom);

  // If `builder` has no candidates, counts each error as one; otherwise adds them as failures of
  // the run. Returns the value for `Triage::counts_errors`.
  bool finish(TriageBuilder& builder);

 private:
  struct Held {
    std::unique_ptr<DiagnosedError> error;
    std::unique_ptr<DiagnosedError> symptom;
    bool is_traceback = false;
    std::int64_t load = 0;  // the number of the last load before it
    std::string module;     // and its file's name
  };

  std::unique_ptr<DiagnosedError> spare_error();
  static bool absorb(Held& stronger, Held& weaker, bool adjacent);
  void cover(const ErrorBlock& block);
  void hold_error_lines_before(std::int64_t line);
  void hold(Held held);
  void drop_transient();
  void release_before(std::int64_t line);
  void release_first();

  const Catalogue& catalogue_;
  std::string file_;
  LogStart log_start_;
  std::deque<Held> held_;
  std::deque<Held> error_lines_;    // that a later error may still cover
  std::int64_t covered_until_ = 0;  // the last line that is near an earlier error
  std::vector<std::unique_ptr<DiagnosedError>> spares_;
  FindingCollector findings_;
  Counts counts_;
  bool has_transient_ = false;
  std::int64_t load_ = 0;
  std::string module_;
  std::int64_t failed_load_ = 0;
  Kind failed_kind_;  // of that load
};

}  // namespace tvtriage
