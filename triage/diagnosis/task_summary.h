#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "triage/diagnosis/wall_time.h"

namespace tvtriage {

struct Counts {
  std::int64_t total = 0;
  std::int64_t failed = 0;
  std::int64_t unfinished = 0;
  std::int64_t unreported = 0;  // a log counts them, but does not say how they ended

  Counts& operator+=(const Counts& more) {
    total += more.total;
    failed += more.failed;
    unfinished += more.unfinished;
    unreported += more.unreported;
    return *this;
  }
  std::int64_t passed() const { return total - failed - unfinished - unreported; }
};

struct BestCandidate {
  std::int64_t candidate = 0;  // 0 until one has been offered
  double seconds = 0;

  // Keeps the faster one. A time of 0 is not known.
  void offer(std::int64_t number, double its_seconds) {
    if (its_seconds > 0 && (candidate == 0 || its_seconds < seconds)) *this = {number, its_seconds};
  }
};

// How the candidates of one task fared.
struct TaskSummary {
  std::string name;
  std::int64_t id = 0;  // in its bundle; 0 in a log
  Counts counts;
  BestCandidate best;
  bool some_passed = false;  // a log says so, but not which
  std::vector<std::pair<std::string, std::int64_t>> failures_by_cause;
  std::optional<WallTime> wall_time;

  bool has_pass() const { return some_passed || counts.passed() > 0; }
  // It was tried, and is known to have no pass.
  bool is_empty() const { return counts.total > 0 && counts.unreported == 0 && !has_pass(); }
};

}  // namespace tvtriage
