#include "capture/backlog_filter.h"

#include <algorithm>

#include "base/time_stamp.h"

namespace tvtriage {
namespace {

constexpr std::size_t kLinesRemembered = 500'000;
constexpr double kBacklogSeconds = 2;
constexpr int kBannerLines = 3;
constexpr int kMissesThatEndIt = 200;

}  // namespace

void BacklogFilter::restart(double now) {
  replaying_ = !stored_.empty();
  next_ = 0;
  known_ = stored_.size();
  repeats_ = misses_ = 0;
  last_repeat_ = now;
}

bool BacklogFilter::was_stored(std::size_t hash, bool may_look_back) {
  const auto from = stored_.begin() + static_cast<std::ptrdiff_t>(next_);
  const auto end = stored_.begin() + static_cast<std::ptrdiff_t>(known_);
  auto found = std::find(from, end, hash);
  if (found == end) {
    found = may_look_back ? std::find(stored_.begin(), from, hash) : from;
    if (found == from) return false;
  }
  next_ = static_cast<std::size_t>(found - stored_.begin()) + 1;
  return true;
}

bool BacklogFilter::is_new(std::string_view line, double now) {
  const std::size_t hash = std::hash<std::string_view>()(line);
  if (replaying_) {
    // A time-stamped line is unique, so a repeat is old. Other lines can really recur, so they
    // count as old only in the burst after the restart, and in their original order.
    const std::optional<TimeStamp> stamp = leading_time_stamp(line);
    const bool may_be_old = stamp || now - last_repeat_ < kBacklogSeconds;
    if (may_be_old && was_stored(hash, repeats_ < kBannerLines || (stamp && misses_ == 0))) {
      ++repeats_;
      misses_ = 0;
      last_repeat_ = now;
      return false;
    }
    // Unknown lines before the first repeats may be banners, or older than all stored lines, so
    // they do not end the backlog.
    const bool is_past_backlog = repeats_ >= kBannerLines && misses_ >= kBannerLines;
    replaying_ = ++misses_ < kMissesThatEndIt && !is_past_backlog;
    if (next_ == known_ && (stamp || repeats_ >= kBannerLines)) replaying_ = false;
  }
  stored_.push_back(hash);
  if (stored_.size() > kLinesRemembered) {
    stored_.pop_front();
    next_ -= next_ > 0 ? 1 : 0;
    known_ -= known_ > 0 ? 1 : 0;
  }
  return true;
}

}  // namespace tvtriage
