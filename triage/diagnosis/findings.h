#pragma once

#include <bitset>
#include <cstdint>
#include <functional>
#include <string>
#include <unordered_map>
#include <vector>

#include <map>
#include "triage/comparison/attribution.h"
#include "triage/diagnosis/attempt.h"
#include "triage/diagnosis/run_history.h"
#include "triage/matching/diagnosis.h"

namespace tvtriage {

// One cause, and the candidates that it accounts for. It has none if only the run itself failed.
struct Finding {
  Diagnosis diagnosis;                   // of the first candidate, with evidence from a few more
  std::vector<std::int64_t> candidates;  // may list fewer than `count`
  std::int64_t count = 0;
  std::vector<Attribution> attributions;
  std::vector<Recurrence> recurrences;                 // of those that were replayed repeatedly
  std::map<std::int64_t, std::int64_t> count_by_task;  // by the TriageBuilder's number for it
  std::vector<std::string> tasks;                      // their names
  bool ended_run = false;
  bool safe_to_ignore = false;

  // The candidate to show as an example. `candidates` must not be empty.
  std::int64_t example() const {
    return diagnosis.example != 0 ? diagnosis.example : candidates.front();
  }
};

// Groups failures into findings, in bounded memory.
class FindingCollector {
 public:
  // Past this many findings, all further variants of a cause share one.
  static constexpr std::size_t kMaxFindings = 2000;
  static constexpr std::size_t kMaxListedCandidates = 500000;

  // Calls `explain` only if the finding needs it. `take` later applies RunHistory's rules to
  // failures added this way.
  void add(Occurrence occurrence, const std::function<Diagnosis()>& explain);
  void add_pass(std::int64_t task) { history_.add_pass(task); }
  // For a candidate to which the Diagnoser has applied those rules already.
  Finding& add_diagnosed(const Kind& kind, std::int64_t number, std::int64_t task,
                         const std::function<Diagnosis()>& explain);
  // For a failure that no candidate accounts for.
  Finding& add_of_run(const Diagnosis& diagnosis);
  // Adds a finding of another collector, whose kind must be new here.
  void adopt(Finding finding);

  // Does nothing if no finding has that kind.
  void attach(const Kind& kind, const std::vector<Attribution>& attributions);
  void attach(const Kind& kind, const Recurrence& recurrence);

  bool has(const Kind& kind) const;
  bool has_cause(const Signature& cause) const;
  bool has_known_cause() const;
  bool overflowed() const { return overflowed_; }
  bool empty() const { return groups_.empty(); }

  // Returns the findings, most urgent first: set-up causes, other known ones, unknown ones,
  // expected ones; then by count, then by first appearance.
  std::vector<Finding> take(const Catalogue& catalogue);

 private:
  struct Group {
    Finding finding;
    int explanations_left = 8;
  };

  Finding& add_to_finding(const Occurrence& occurrence, const std::function<Diagnosis()>& explain);
  std::size_t group_of(Kind kind, const std::function<Diagnosis()>& explain);

  std::vector<Group> groups_;
  std::unordered_map<Kind, std::size_t, Kind::Hash> index_by_kind_;
  RunHistory history_;
  std::bitset<1 << 15> hashes_;  // of the kinds, to skip most look-ups that would miss
  std::size_t listed_ = 0;
  std::size_t task_counts_ = 0;  // the entries of all `count_by_task`
  bool overflowed_ = false;
};

// Prefixes where each piece of evidence is from: "candidate 3", "run".
Diagnosis about(std::string_view subject, Diagnosis diagnosis);

}  // namespace tvtriage
