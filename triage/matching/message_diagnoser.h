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
};

// Weighs the evidence of one failure after another. A log needs the kind of every failure and the
// explanation of few, so the two are apart. The text must outlive its assessment.
class MessageDiagnoser {
 public:
  explicit MessageDiagnoser(const Catalogue& catalogue) : catalogue_(&catalogue) {}

  void match(const FailureText& failure);
  const Kind& kind() const { return kind_; }
  // Whether any pattern holds, be it only one that marks an error of unknown cause.
  bool matched() const { return !clues_.empty() || sign_.has_value(); }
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
  void add_last_words(std::string_view output, const Signature& symptom);
  void add_device_log(std::string_view log);
  template <typename Wanted>
  const Clue* best_clue(Wanted wanted) const;
  const Clue& deciding_clue() const;
  const Clue& clue_with_facts(const Clue& best) const;
  std::uint64_t variant_of(const Clue& best) const;
  bool is_cut_off() const;
  Diagnosis explain_unknown() const;

  const Catalogue* catalogue_;
  std::optional<Step> step_;
  Exception first_;
  Exception other_;
  std::string_view message_;  // of an unknown failure
  std::vector<Hit> hits_;
  std::vector<Clue> clues_;
  std::optional<Clue> sign_;  // the first match of a pattern of `unknown`
  Kind kind_;
};

// `ending` gets the words that the result points to.
FailureText text_of(const Failure& failure, std::string& ending);

}  // namespace tvtriage
