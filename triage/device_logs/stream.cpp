#include "triage/device_logs/stream.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "base/time_stamp.h"
#include "bundle/tuner.h"

namespace tvtriage {
namespace {

// In seconds.
constexpr double kLastWordsDelay = 0.25;
constexpr double kDoubtAtStart = 0.05;
constexpr double kLongestAftermath = 120;

constexpr std::size_t kSessionsAtOnce = 16;

bool is_foreign(const PlacedLine& line, const Span* span) {
  if (starts_with_any(line.text, {"ssh: ", "adb: ", "tail: ", "client_loop: ", "Connection to "}))
    return true;
  static const std::vector<std::string> own_words = listed_by_tuners("device_logs", "own_words");
  if (line.process == 0 || contains_any(line.text, own_words)) return false;
  if (span == nullptr) return true;
  const auto is_named = [&](int process) {
    return process != 0 &&
           (line.process == process || contains(line.text, fmt::format("pid: {},", process)) ||
            contains(line.text, fmt::format("rocess {} ", process)));
  };
  const bool knows_any = span->connecting_process != 0 || span->loading_process != 0;
  return knows_any && !is_named(span->connecting_process) && !is_named(span->loading_process);
}

// Whether an earlier candidate may still be writing to the log at `time`: from another server that
// shares the log, or from another module in the same session as `own`.
bool may_be_printing(const Visit& earlier, const Visit& own, double time) {
  const bool shares_session = earlier.ended > own.began() + kDoubtAtStart && &earlier != &own;
  return (earlier.device != own.device || shares_session) &&
         (earlier.ended == 0 || time <= earlier.ended + kLastWordsDelay);
}

}  // namespace

void Stream::survey(const LogLine& line) {
  first_reading_.add(line);
  has_arrivals_ = line.seen.has_value();
  ++lines_;
}

void Stream::match(std::vector<const Visit*> visits, bool own_run) {
  same_clock_ = own_run;
  matches_ = match_spans(first_reading_.spans(), visits, same_clock_);
  visits_ = std::move(visits);
  has_several_devices_ = std::any_of(visits_.begin(), visits_.end(), [&](const Visit* visit) {
    return visit->began() != 0 && visit->device != visits_.back()->device;
  });
}

// A later candidate that had begun to load by `time` but has no span. Servers log a load when it
// ends, so a crash during one leaves no load line.
const Visit* Stream::unmarked_successor(const Visit& own, double time, double resolution) const {
  if (own.ended == 0 || time <= own.ended + resolution) return nullptr;
  auto each = std::partition_point(visits_.begin(), visits_.end(),
                                   [&](const Visit* visit) { return visit->began() <= time; });
  for (std::size_t back = 0; back < 4 * kSessionsAtOnce && each != visits_.begin(); ++back) {
    const Visit* visit = *--each;
    if (visit == &own) break;
    if (visit->device == own.device && visit->load.start != 0 && visit->load.start <= time)
      return visit;
  }
  return nullptr;
}

Stream::Owners Stream::owners_by_span(const PlacedLine& line) const {
  const std::vector<Span>& spans = first_reading_.spans();
  const Match& match = matches_.at(line.span);
  Owners owners{match.visits, &spans[line.span], match.is_sure()};
  if (!match.is_sure() || !match.offset || line.is_mark) return owners;
  const Visit& own = *match.visits.front();
  const double time = line.time.value_or(*owners.span->time) + *match.offset;
  if (own.ended != 0 && time > own.ended + kLongestAftermath) return {};
  if (const Visit* next = unmarked_successor(own, time, owners.span->resolution)) {
    const bool is_clear = !next->loaded && time > own.ended + kLastWordsDelay;
    return is_clear ? Owners{{next}, owners.span} : Owners{{&own, next}, owners.span, false};
  }
  for (std::size_t back = 1; back <= std::min(line.span, kSessionsAtOnce); ++back) {
    const Span& span = spans[line.span - back];
    for (const Visit* other : matches_[line.span - back].visits) {
      if (!may_be_printing(*other, own, time)) continue;
      if (span.knows(line.process) != owners.span->knows(line.process)) {
        if (span.knows(line.process)) return {{other}, &span, matches_[line.span - back].is_sure()};
      } else if (std::find(owners.visits.begin(), owners.visits.end(), other) ==
                 owners.visits.end()) {
        owners.visits.push_back(other);
        owners.is_sure = false;
      }
    }
  }
  return owners;
}

// For a log with no connection or load lines, such as dmesg or a quiet server's.
Stream::Owners Stream::owners_by_time(const PlacedLine& line, bool may_be_late) const {
  const std::optional<double> lag = first_reading_.spans().front().lag;
  if (!line.time || !lag || !same_clock_) return {};
  const double time = first_reading_.is_stamped() ? *line.time + *lag : *line.time;
  auto each = std::partition_point(visits_.begin(), visits_.end(),
                                   [&](const Visit* visit) { return visit->began() <= time; });
  Owners owners;
  for (std::size_t back = 0; back < kSessionsAtOnce && each != visits_.begin(); ++back) {
    const Visit* visit = *--each;
    const bool was_clear = !owners.visits.empty() && !has_several_devices_ &&
                           time - owners.visits.back()->began() > kDoubtAtStart;
    const double delay = was_clear ? 0 : kLastWordsDelay;
    if (visit->began() != 0 && (visit->ended == 0 || time <= visit->ended + delay))
      owners.visits.push_back(visit);
  }
  owners.is_sure = owners.visits.size() == 1 && !has_several_devices_ && !may_be_late;
  return owners;
}

void Stream::hand_out(const LogLine& line, const Receiver& receive) {
  const PlacedLine placed = second_reading_.add(line);
  second_reading_.forget_old_spans();
  const Owners owners =
      matches_.size() > 1 ? owners_by_span(placed) : owners_by_time(placed, line.may_be_late);
  if (owners.visits.empty()) return;
  ++lines_given_;
  const std::string_view doubt = owners.is_sure ? "" : kSharedLine;
  for (const Visit* visit : owners.visits)
    receive(visit->candidate, is_foreign(placed, owners.span) ? kForeignLine : doubt, placed.text);
}

void Stream::add_to(LogSummary& summary) const {
  summary.lines += lines_;
  summary.lines_given += lines_given_;
  summary.sessions += std::ssize(matches_) - 1;
  std::vector<double> offsets;
  for (const Match& match : matches_) {
    if (!match.visits.empty()) ++(match.is_sure() ? summary.matched : summary.shared);
    if (match.offset) offsets.push_back(*match.offset);
  }
  if (offsets.empty() || !first_reading_.is_stamped()) return;
  const auto middle = offsets.begin() + std::ssize(offsets) / 2;
  std::nth_element(offsets.begin(), middle, offsets.end());
  summary.clock = std::remainder(-*middle, kSecondsInDay);
}

}  // namespace tvtriage
