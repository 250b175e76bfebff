#pragma once

#include <functional>

#include "triage/device_logs/matching.h"

namespace tvtriage {

struct LogSummary {
  std::string source;
  std::int64_t lines = 0;
  std::int64_t sessions = 0;  // spans
  std::int64_t matched = 0;
  std::int64_t shared = 0;
  std::int64_t lines_given = 0;
  std::optional<double> clock;  // seconds ahead of the tuner's UTC, within half a day
};

// Assigns the lines of one log to candidates, in two passes: the first finds the spans, and the
// second, after `match`, assigns each line.
class LineAssigner {
 public:
  // `prefix` is empty, kSharedLine or kForeignLine.
  using Receiver =
      std::function<void(std::int64_t candidate, std::string_view prefix, std::string_view text)>;

  void find_spans(const LogLine& line);
  bool is_attached() const { return !has_arrivals_; }
  // `own_run`: the log was captured in the same run as these candidates, so they share a clock.
  // Returns the first span whose lines would now be assigned otherwise than after the last call.
  std::size_t match(std::vector<const DeviceUse*> uses, bool own_run);

  // How far the second pass has got.
  struct Position {
    SpanReader reading;
    std::int64_t lines_given = 0;
  };
  const Position& position() const { return second_pass_; }
  void go_back_to(Position position) { second_pass_ = std::move(position); }
  void assign(const LogLine& line, const Receiver& receive);

  // Adds the counts for the lines assigned so far.
  void add_to(LogSummary& summary) const;

 private:
  struct Owners {
    std::vector<const DeviceUse*> uses;
    const Span* span = nullptr;
    bool is_sure = true;
  };

  // What the lines of a span were assigned by.
  struct MatchInUse {
    std::uint64_t hash = 0;
    double offset = 0;
  };

  MatchInUse match_of_span(std::size_t index) const;
  Owners owners_by_span(const PlacedLine& line) const;
  Owners owners_by_time(const PlacedLine& line, bool may_be_late) const;
  const DeviceUse* unmarked_successor(const DeviceUse& own, double time, double resolution) const;

  SpanReader first_reading_;
  Position second_pass_;
  std::vector<const DeviceUse*> device_uses_;
  std::vector<Match> matches_;
  bool has_arrivals_ = false;
  bool same_clock_ = false;
  bool has_several_devices_ = false;
  std::int64_t lines_ = 0;
  std::vector<MatchInUse> in_use_;  // by span
};

}  // namespace tvtriage
