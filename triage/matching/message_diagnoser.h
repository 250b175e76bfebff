#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "triage/matching/diagnosis.h"
#include "triage/matching/error_text.h"

namespace tvtriage {

struct FailureText {
  std::string_view error;
  std::string_view output;
  std::string_view ending;
  std::optional<Step> step;
  std::string_view device_log;
  const RunContext* context = nullptr;  // null for a log
};

// Diagnoses one failure after another from its text. `match` gives the kind, which is cheap and
// which every failure needs; `explain` adds facts, evidence and advice, which only a few do. The
// text and the context must live until then.
class MessageDiagnoser {
 public:
  explicit MessageDiagnoser(const Catalogue& catalogue) : catalogue_(&catalogue) {}

  const Catalogue& catalogue() const { return *catalogue_; }
  void match(const FailureText& failure);
  const Kind& kind() const { return kind_; }
  // Whether any pattern matched, even one that only marks an error of unknown cause.
  bool matched() const { return !clues_.empty() || unknown_clue_.has_value(); }
  bool is_transient() const { return !clues_.empty() && deciding_clue().pattern->transient; }
  // Equal for failures whose diagnoses differ only in figures and evidence.
  std::uint64_t match_hash() const;
  Diagnosis explain() const;

 private:
  struct Clue : Hit {
    std::string_view where;
    std::string_view context;  // the text that the pattern's context is looked for in
    Confidence confidence = Confidence::kCertain;

    Evidence evidence() const;
    Json facts() const;
  };

  void find_clues(const Lines& lines, std::string_view context, std::string_view where);
  void weaken_from(std::size_t first);
  void add_later_exceptions(std::string_view rest);
  void add_final_output(std::string_view output, const Signature& symptom);
  void add_device_log(std::string_view log);
  template <typename Wanted>
  const Clue* best_clue(Wanted wanted) const;
  const Clue& deciding_clue() const;
  const Clue& clue_with_facts(const Clue& best) const;
  std::uint64_t variant_of(const Clue& best) const;
  bool is_cut_off() const;
  Diagnosis explain_unknown() const;
  void add_advice(Diagnosis& diagnosis, const Pattern* pattern) const;

  const Catalogue* catalogue_;
  std::optional<Step> step_;
  const RunContext* context_ = nullptr;
  Exception first_;
  Exception other_;
  std::string_view message_;  // of an unknown failure
  std::vector<Hit> hits_;
  std::vector<Clue> clues_;
  std::optional<Clue> unknown_clue_;  // the first match of a pattern of `unknown`
  Kind kind_;
};

// `ending` receives the sentence on how the process ended, and must outlive the result.
FailureText text_of(const Failure& failure, std::string& ending);

}  // namespace tvtriage
