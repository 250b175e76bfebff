#pragma once

#include <deque>
#include <functional>
#include <set>
#include <unordered_map>

#include "triage/diagnosis/passing_baseline.h"
#include "triage/diagnosis/run_setup.h"
#include "triage/matching/message_diagnoser.h"

namespace tvtriage {

// One quick pass over a bundle's candidates, made when a rule first needs it. It groups the
// failures that are alike in all that decides a cause, so that only one of each group is read in
// full.
class RunSurvey {
 public:
  struct Entry {
    std::int64_t number = 0;
    std::int64_t task = 0;
    std::int64_t batch = 0;
    Outcome outcome = Outcome::kUnfinished;
    std::optional<Step> step;
    bool ended_run = false;  // its failure did
    int group = kNoGroup;    // a failure has one, and so has any candidate that failed in a replay
  };
  static constexpr int kNoGroup = -1;
  using Visitor = std::function<void(const CandidateSummary&, const Entry&)>;

  RunSurvey(const Bundle& bundle, const Catalogue& catalogue, RunSetup& setup)
      : bundle_(bundle), setup_(setup), baseline_(bundle), messages_(catalogue) {}

  // Reads the candidates that have not been read yet, and shows each of them to `visit`.
  const std::deque<Entry>& entries(const Visitor& visit = {});
  // Whether a remote session whose steps after `connect` took so long had reached its time limit.
  static bool used_up_session(const Task& task, double seconds);
  // Call `entries` first.
  bool has_saved_replays(const Entry& entry) const { return replayed_->contains(entry.number); }
  // For a bundle that is being written: these are read again when they are next needed.
  void forget_from(std::int64_t number);

  // These two read only the witnesses, if the bundle names any that are still valid.
  PassingBaseline& baseline();
  bool also_fails_within_limits(const Kind& kind);
  // The candidates that those two rest on. Call `entries` first.
  const std::set<std::int64_t>& witness_numbers() const { return witnesses_; }
  // To store with a finished run. Nothing if it is too small to need them, or has too many.
  std::optional<Witnesses> witnesses();

 private:
  struct Message {
    Kind kind;
    std::uint64_t match_hash = 0;
  };

  void read(const CandidateRanges& ranges,
            const std::function<void(const CandidateSummary&, std::uint64_t group_key)>& visit);
  void read_for_limits();
  std::string witness_key(const Run& run) const;
  Message message_of(const CandidateSummary& failure);

  const Bundle& bundle_;
  RunSetup& setup_;
  std::deque<Entry> entries_;
  std::optional<std::set<std::int64_t>> replayed_;
  bool is_current_ = false;
  bool has_read_witnesses_ = false;
  std::unordered_map<std::uint64_t, int> group_of_key_;
  PassingBaseline baseline_;
  std::set<std::pair<const Signature*, std::uint64_t>> kinds_within_limits_;
  std::set<std::int64_t> witnesses_;
  MessageDiagnoser messages_;
  std::unordered_map<std::uint64_t, Message> known_messages_;  // by a hash of their texts
};

}  // namespace tvtriage
