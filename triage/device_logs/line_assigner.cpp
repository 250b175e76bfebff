#include "triage/device_logs/line_assigner.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/hashing.h"
#include "base/text.h"
#include "base/time_stamp.h"
#include "bundle/tuner.h"

namespace tvtriage {
namespace {

// In seconds.
constexpr double kFinalOutputDelay = 0.25;
constexpr double kStartTolerance = 0.05;
constexpr double kMaxSecondsAfterEnd = 120;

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
bool may_be_printing(const DeviceUse& earlier, const DeviceUse& own, double time) {
  const bool shares_session = earlier.ended > own.began() + kStartTolerance && &earlier != &own;
  return (earlier.device != own.device || shares_session) &&
         (earlier.ended == 0 || time <= earlier.ended + kFinalOutputDelay);
}

}  // namespace

void LineAssigner::find_spans(const LogLine& line) {
  first_reading_.add(line);
  has_arrivals_ = line.seen.has_value();
  ++lines_;
}

LineAssigner::MatchInUse LineAssigner::match_of_span(std::size_t index) const {
  const Span& span = first_reading_.spans()[index];
  const Match& match = matches_[index];
  const bool goes_by_time = matches_.size() == 1;
  std::uint64_t hash = combined_hash(0, match.is_guess, match.offset.has_value(), span.time,
                                     span.connecting_process, span.loading_process, goes_by_time,
                                     goes_by_time && has_several_devices_, same_clock_);
  for (const DeviceUse* use : match.uses) hash = combined_hash(hash, use->candidate, use->ended);
  return {hash, (goes_by_time ? span.lag : match.offset).value_or(0)};
}

std::size_t LineAssigner::match(std::vector<const DeviceUse*> uses, bool own_run) {
  same_clock_ = own_run;
  matches_ = match_spans(first_reading_.spans(), uses, same_clock_);
  device_uses_ = std::move(uses);
  has_several_devices_ =
      std::any_of(device_uses_.begin(), device_uses_.end(), [&](const DeviceUse* use) {
        return use->began() != 0 && use->device != device_uses_.back()->device;
      });

  // Each new span refines the clock's offset a little, which moves no line.
  constexpr double kSameOffset = 0.005;
  std::size_t first_changed = 0;
  for (; first_changed < std::min(in_use_.size(), matches_.size()); ++first_changed) {
    const MatchInUse now = match_of_span(first_changed);
    const MatchInUse& before = in_use_[first_changed];
    if (now.hash != before.hash || std::abs(now.offset - before.offset) > kSameOffset) break;
  }
  in_use_.resize(first_changed);
  while (in_use_.size() < matches_.size()) in_use_.push_back(match_of_span(in_use_.size()));
  return first_changed;
}

// A later candidate that had begun to load by `time` but has no span. Servers log a load when it
// ends, so a crash during one leaves no load line.
const DeviceUse* LineAssigner::unmarked_successor(const DeviceUse& own, double time,
                                                  double resolution) const {
  if (own.ended == 0 || time <= own.ended + resolution) return nullptr;
  auto each = std::partition_point(device_uses_.begin(), device_uses_.end(),
                                   [&](const DeviceUse* use) { return use->began() <= time; });
  for (std::size_t back = 0; back < 4 * kSessionsAtOnce && each != device_uses_.begin(); ++back) {
    const DeviceUse* use = *--each;
    if (use == &own) break;
    if (use->device == own.device && use->load.start != 0 && use->load.start <= time) return use;
  }
  return nullptr;
}

LineAssigner::Owners LineAssigner::owners_by_span(const PlacedLine& line) const {
  const std::vector<Span>& spans = first_reading_.spans();
  const Match& match = matches_.at(line.span);
  Owners owners{match.uses, &spans[line.span], match.is_sure()};
  if (!match.is_sure() || !match.offset || line.is_mark) return owners;
  const DeviceUse& own = *match.uses.front();
  const double time = line.time.value_or(*owners.span->time) + *match.offset;
  if (own.ended != 0 && time > own.ended + kMaxSecondsAfterEnd) return {};
  if (const DeviceUse* next = unmarked_successor(own, time, owners.span->resolution)) {
    const bool is_clear = !next->loaded && time > own.ended + kFinalOutputDelay;
    return is_clear ? Owners{{next}, owners.span} : Owners{{&own, next}, owners.span, false};
  }
  for (std::size_t back = 1; back <= std::min(line.span, kSessionsAtOnce); ++back) {
    const Span& span = spans[line.span - back];
    for (const DeviceUse* other : matches_[line.span - back].uses) {
      if (!may_be_printing(*other, own, time)) continue;
      if (span.knows(line.process) != owners.span->knows(line.process)) {
        if (span.knows(line.process)) return {{other}, &span, matches_[line.span - back].is_sure()};
      } else if (std::find(owners.uses.begin(), owners.uses.end(), other) == owners.uses.end()) {
        owners.uses.push_back(other);
        owners.is_sure = false;
      }
    }
  }
  return owners;
}

// For a log with no connection or load lines, such as dmesg or a quiet server's.
LineAssigner::Owners LineAssigner::owners_by_time(const PlacedLine& line, bool may_be_late) const {
  const std::optional<double> lag = first_reading_.spans().front().lag;
  if (!line.time || !lag || !same_clock_) return {};
  const double time = first_reading_.is_stamped() ? *line.time + *lag : *line.time;
  auto each = std::partition_point(device_uses_.begin(), device_uses_.end(),
                                   [&](const DeviceUse* use) { return use->began() <= time; });
  Owners owners;
  for (std::size_t back = 0; back < kSessionsAtOnce && each != device_uses_.begin(); ++back) {
    const DeviceUse* use = *--each;
    const bool was_clear = !owners.uses.empty() && !has_several_devices_ &&
                           time - owners.uses.back()->began() > kStartTolerance;
    const double delay = was_clear ? 0 : kFinalOutputDelay;
    if (use->began() != 0 && (use->ended == 0 || time <= use->ended + delay))
      owners.uses.push_back(use);
  }
  owners.is_sure = owners.uses.size() == 1 && !has_several_devices_ && !may_be_late;
  return owners;
}

void LineAssigner::assign(const LogLine& line, const Receiver& receive) {
  const PlacedLine placed = second_pass_.reading.add(line);
  second_pass_.reading.forget_old_spans();
  const Owners owners =
      matches_.size() > 1 ? owners_by_span(placed) : owners_by_time(placed, line.may_be_late);
  if (owners.uses.empty()) return;
  ++second_pass_.lines_given;
  const std::string_view doubt = owners.is_sure ? "" : kSharedLine;
  for (const DeviceUse* use : owners.uses)
    receive(use->candidate, is_foreign(placed, owners.span) ? kForeignLine : doubt, placed.text);
}

void LineAssigner::add_to(LogSummary& summary) const {
  summary.lines += lines_;
  summary.lines_given += second_pass_.lines_given;
  summary.sessions += std::ssize(matches_) - 1;
  std::vector<double> offsets;
  for (const Match& match : matches_) {
    if (!match.uses.empty()) ++(match.is_sure() ? summary.matched : summary.shared);
    if (match.offset) offsets.push_back(*match.offset);
  }
  if (offsets.empty() || !first_reading_.is_stamped()) return;
  const auto middle = offsets.begin() + std::ssize(offsets) / 2;
  std::nth_element(offsets.begin(), middle, offsets.end());
  summary.clock = std::remainder(-*middle, kSecondsInDay);
}

}  // namespace tvtriage
