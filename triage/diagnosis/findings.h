#pragma once

#include <bitset>
#include <cstdint>
#include <functional>
#include <string>
#include <unordered_map>
#include <vector>

#include "triage/comparison/attribution.h"
#include "triage/diagnosis/attempt.h"
#include "triage/matching/diagnosis.h"

namespace tvtriage {

// One cause, and the candidates that it accounts for. It has none if only the run itself failed.
struct Finding {
  Diagnosis diagnosis;                   // of the first candidate, with evidence from a few more
  std::vector<std::int64_t> candidates;  // may stop short of `count`
  std::int64_t count = 0;
  std::vector<Attribution> attributions;
  std::vector<Recurrence> recurrences;  // of those that were replayed repeatedly

  // The candidate to look at. There must be one.
  std::int64_t example() const {
    return diagnosis.example != 0 ? diagnosis.example : candidates.front();
  }
};

// Consecutive candidates that failed in one way; with `count` 0, a failure of the run.
struct Occurrence {
  Kind kind;
  std::int64_t first = 0;
  std::int64_t count = 0;
  std::int64_t task = 0;
  bool while_allocating = false;
};

// Groups failures into findings, in bounded memory.
class FindingCollector {
 public:
  // Further variants of a cause share one finding.
  static constexpr std::size_t kMaxFindings = 2000;
  static constexpr std::size_t kMaxListedCandidates = 500000;

  // Calls `explain` only if the finding needs it.
  void add(const Occurrence& occurrence, const std::function<Diagnosis()>& explain);
  // A set-up fault fails everything from then on; a later pass in the task disproves that.
  void add_pass(std::int64_t task);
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

  // What to deal with first: set-up causes, other known ones, unknown ones, expected ones; then by
  // count, then by first appearance.
  std::vector<Finding> take();

 private:
  struct Group {
    Finding finding;
    int explanations_left = 8;
    bool passed_later = false;
    std::vector<std::int64_t> culprits;  // of a sticky error
    std::int64_t victims = 0;
  };
  struct KindHash {
    std::size_t operator()(const Kind& kind) const {
      return std::hash<const void*>()(kind.cause) ^ kind.variant ^ kind.variant >> 16;
    }
  };
  struct KindEqual {
    bool operator()(const Kind& a, const Kind& b) const { return a.same_as(b); }
  };

  std::size_t group_of(Kind kind, const std::function<Diagnosis()>& explain);
  static void name_culprits(Group& group);

  std::vector<Group> groups_;
  std::unordered_map<Kind, std::size_t, KindHash, KindEqual> index_by_kind_;
  std::unordered_map<std::int64_t, std::vector<std::size_t>> setup_groups_by_task_;
  std::bitset<1 << 15> hashes_;  // answers most misses without a visit to the table
  std::size_t listed_ = 0;
  bool overflowed_ = false;
};

// Prefixes where each piece of evidence is from: "candidate 3", "run".
Diagnosis about(std::string_view subject, Diagnosis diagnosis);

}  // namespace tvtriage
