#include "triage/device_logs/matching.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <unordered_map>

namespace tvtriage {
namespace {

constexpr std::size_t kNoSpan = SIZE_MAX;
constexpr std::size_t kBlock = 24;
constexpr std::size_t kMaxCompetingFits = 4;
constexpr std::size_t kConvincingPairs = 3;
constexpr double kClockReach = 1800;  // seconds for which a clock offset is assumed to stay valid
constexpr double kLoneDelay = 0.3;

class Matcher {
 public:
  Matcher(const std::vector<Span>& spans, const std::vector<const DeviceUse*>& uses,
          bool same_clock)
      : spans_(spans),
        device_uses_(uses),
        same_clock_(same_clock),
        timeline_(spans, uses, same_clock),
        matches_(spans.size()) {}

  std::vector<Match> run() {
    match_names();
    match_ports();
    propagate_offsets();
    match_times();
    match_order();
    for (auto& [span, uses] : possible_uses_) {
      if (matches_[span].uses.empty() && uses.size() > 1)
        matches_[span].uses.assign(uses.begin(), uses.end());
    }
    return std::move(matches_);
  }

 private:
  bool is_open(std::size_t index) const {
    return matches_[index].uses.empty() && spans_[index].anchor != Span::Anchor::kNone;
  }

  // The clock offset nearest to `guess` that puts the span's time within the connect or load step.
  std::optional<double> offset_of(std::size_t index, const DeviceUse& use,
                                  std::optional<double> guess = {}) const {
    const Span& span = spans_[index];
    const DeviceUse::Window& window = use.window_for(span);
    if (!span.time || window.start == 0) return std::nullopt;
    const double time = *span.time + span.resolution / 2;
    // Servers log a load when it ends. Connections, and loads reported by our hook, are logged at
    // the start.
    const bool is_at_end = span.loads() && use.loaded && span.content == 0;
    if (!guess) return (is_at_end ? window.end : window.start) - time;
    return std::clamp(*guess, window.start - time - span.resolution / 2,
                      window.end - time + span.resolution / 2);
  }

  void set_match(std::size_t index, const DeviceUse& use, std::optional<double> guess = {}) {
    matches_[index] = {{&use}, offset_of(index, use, guess)};
    if (spans_[index].loads()) taken_.insert(&use);
    if (use.device != 0) devices_[spans_[index].port_changes].insert(use.device);
  }

  void match_names() {
    std::unordered_map<std::size_t, const DeviceUse*> by_name;  // null if several have it
    std::unordered_map<std::size_t, int> mentions;
    for (const DeviceUse* use : device_uses_) {
      for (const std::size_t key : {use->name, use->content}) {
        if (!by_name.emplace(key, use).second) by_name[key] = nullptr;
      }
    }
    for (const Span& span : spans_) ++mentions[name_hash(span.file)];
    for (std::size_t index = 0; index < spans_.size(); ++index) {
      const Span& span = spans_[index];
      const std::size_t key = span.content != 0 ? span.content : name_hash(span.file);
      const auto found = key == 0 ? by_name.end() : by_name.find(key);
      const DeviceUse* use = found == by_name.end() ? nullptr : found->second;
      if (use != nullptr && timeline_.may_be(span, *use) &&
          (span.content != 0 || use->has_random_name || mentions[key] == 1))
        set_match(index, *use);
    }
  }

  // Ports are reused, and a forwarder changes them, so an equal port may be chance. Accept it if
  // many ports match, or if a neighbouring match implies the same clock offset.
  void match_ports() {
    std::unordered_multimap<int, const DeviceUse*> by_port;
    for (const DeviceUse* use : device_uses_) {
      if (use->port != 0 && use->connection.start != 0) by_port.emplace(use->port, use);
    }
    std::vector<Pairing> hits;
    std::size_t with_port = 0;
    for (std::size_t index = 0; index < spans_.size(); ++index) {
      with_port += spans_[index].port != 0 ? 1 : 0;
      for (auto [each, end] = by_port.equal_range(spans_[index].port); each != end; ++each) {
        if (timeline_.may_be(spans_[index], *each->second)) hits.push_back({index, each->second});
      }
    }
    const bool is_beyond_chance = by_port.size() < 1000 && 3 * hits.size() >= with_port;
    std::size_t proven = 0;
    for (std::size_t hit = 0; hit < hits.size(); ++hit) {
      const auto [span, use] = hits[hit];
      const bool is_plain = is_beyond_chance && by_port.count(use->port) == 1;
      if (!is_plain && !agrees_with_a_neighbour(hits, hit)) continue;
      ++proven;
      if (matches_[span].uses.empty()) set_match(span, *use);
    }
    if (proven > 0 && (is_beyond_chance || 2 * proven >= with_port)) timeline_.trust_ports();
  }

  bool agrees_with_a_neighbour(const std::vector<Pairing>& hits, std::size_t hit) const {
    constexpr std::size_t kReach = 12;
    const auto offset = [&](std::size_t each) {
      return offset_of(hits[each].span, *hits[each].use).value_or(NAN);
    };
    const double limit = 0.5 + spans_[hits[hit].span].resolution;
    for (std::size_t other = hit - std::min(hit, kReach);
         other < std::min(hits.size(), hit + kReach); ++other) {
      const auto [first, second] = std::minmax(hits[other].span, hits[hit].span);
      if (first != second && second - first <= 2 && std::abs(offset(other) - offset(hit)) < limit)
        return true;
    }
    return false;
  }

  const std::set<std::size_t>& known_devices(const Span& span) const {
    static const std::set<std::size_t> none;
    const auto known = devices_.find(span.port_changes);
    return known == devices_.end() ? none : known->second;
  }

  // Whether the span may come from `device`: it is known to write this log, or the known devices
  // have finished. A restarted server may have a new port, and so count as a new device.
  bool may_have_logged(const Span& span, std::size_t device, double offset) const {
    const std::set<std::size_t>& known = known_devices(span);
    if (known.contains(device)) return true;
    return std::all_of(known.begin(), known.end(), [&](std::size_t each) {
      const std::vector<const DeviceUse*>& loads = timeline_.devices().at(each);
      if (loads.empty()) return true;
      const DeviceUse& last = *loads.back();
      const double gone = last.loaded ? last.load.end + tolerance_of(span) : last.load.start;
      return gone < *span.time + offset;
    });
  }

  // Matches span `index` using the clock offset of span `from`, unless that would skip a load.
  void propagate_offset(std::size_t index, std::size_t from) {
    const Span& span = spans_[index];
    const double offset = *matches_[from].offset;
    const DeviceUse* known = matches_[from].uses.front();
    const auto follows_on = [&](const DeviceUse* use) {
      const auto [earlier, later] = index > from ? std::pair(known, use) : std::pair(use, known);
      if (later->device == earlier->device && later->began() < earlier->began()) return false;
      const DeviceUse* between = timeline_.previous(*later);
      return between == nullptr || taken_.contains(between) || between->began() <= earlier->began();
    };
    std::vector<const DeviceUse*> possible;
    for (const auto& [device, loads] : timeline_.devices()) {
      if (!may_have_logged(span, device, offset)) continue;
      for (const DeviceUse* use : timeline_.uses_at(span, device, offset)) {
        if (!(span.loads() && taken_.contains(use))) possible.push_back(use);
      }
    }
    std::vector<const DeviceUse*> found;
    std::copy_if(possible.begin(), possible.end(), std::back_inserter(found), follows_on);
    // Order says nothing about a device that is new to this log, so it must be the only fit by
    // time.
    if (!found.empty() && !known_devices(span).contains(found.front()->device)) found = possible;
    if (found.size() == 1) set_match(index, *found.front(), offset);
    if (found.size() > 1) possible_uses_[index].insert(found.begin(), found.end());
  }

  // False if the log's clock was set back between the two spans, or has had time to drift.
  bool is_same_clock(std::size_t one, std::size_t other) const {
    const Span& earlier = spans_[std::min(one, other)];
    const Span& later = spans_[std::max(one, other)];
    if (!earlier.time || !later.time) return true;
    const double ahead = *later.time - *earlier.time;
    return ahead >= -later.resolution - 1 && ahead <= kClockReach;
  }

  void propagate_offsets(std::size_t first = 0, std::size_t last = kNoSpan) {
    last = std::min(last, spans_.size());
    for (const bool forwards : {true, false}) {
      std::size_t from = kNoSpan;
      for (std::size_t step = first; step < last; ++step) {
        const std::size_t index = forwards ? step : first + last - 1 - step;
        if (from != kNoSpan && !is_same_clock(from, index)) from = kNoSpan;
        if (from != kNoSpan && is_open(index) && spans_[index].time) propagate_offset(index, from);
        if (matches_[index].offset && matches_[index].uses.front()->device != 0) from = index;
      }
    }
  }

  // Searches for a clock offset that fits the block. True if that matched any span.
  bool search(const std::vector<std::size_t>& block) {
    std::optional<double> lag;
    for (const std::size_t index : block) {
      if (same_clock_ && spans_[index].lag)
        lag = std::min(lag.value_or(INFINITY), *spans_[index].lag);
    }
    std::vector<Fit> fits = lag ? timeline_.search(block, lag) : std::vector<Fit>();
    // A fit of only a few spans is not enough to contradict the log's known clock or device.
    const auto is_weak = [&](const Fit& fit) {
      if (fit.pairs.size() >= kConvincingPairs) return false;
      const Span& span = spans_[fit.pairs.front().span];
      return !may_have_logged(span, fit.device, fit.offset) ||
             (lag ? *lag - fit.offset > kLoneDelay + span.resolution : !devices_.empty());
    };
    if (fits.empty() || is_weak(fits.front())) {
      lag.reset();
      fits = timeline_.search(block, std::nullopt);
    }
    if (fits.empty() || fits.size() > kMaxCompetingFits || is_weak(fits.front())) return false;
    bool settled = false;
    for (const Fit& fit : fits) {
      for (const auto& [span, use] : fit.pairs) {
        if (fits.size() > 1) {
          possible_uses_[span].insert(use);
        } else if (!spans_[span].loads() || !taken_.contains(use)) {
          set_match(span, *use, fit.offset);
          settled = true;
        }
      }
    }
    if (fits.size() == 1) return settled;
    std::vector<std::size_t> rest = block;
    std::erase_if(rest, [&](std::size_t span) { return possible_uses_.contains(span); });
    return !rest.empty() && search(rest);
  }

  void match_times() {
    constexpr std::size_t kPropagationRange = 32 * kBlock;
    for (std::size_t next = 0; next < spans_.size();) {
      std::vector<std::size_t> block;
      for (; next < spans_.size() && block.size() < kBlock; ++next) {
        if (!block.empty() && spans_[next].port_changes != spans_[block.front()].port_changes)
          break;
        if (is_open(next) && spans_[next].time) block.push_back(next);
      }
      if (block.empty() || !search(block)) continue;
      next = block.front();  // retry the rest with another device or clock offset
      propagate_offsets(next - std::min(next, kPropagationRange), block.back() + kPropagationRange);
    }
    propagate_offsets();
  }

  // The last resort: pairs loads by order. Applies only if the log has exactly the loads of one
  // device, or of several that were never in use at once.
  void match_order() {
    if (!taken_.empty()) return;
    std::vector<std::size_t> loads;
    for (std::size_t index = 0; index < spans_.size(); ++index) {
      if (spans_[index].loads()) loads.push_back(index);
    }
    std::map<std::size_t, std::vector<const DeviceUse*>> by_device;
    for (const DeviceUse* use : device_uses_) {
      if (use->loaded && use->device != 0) by_device[use->device].push_back(use);
    }
    if (by_device.size() > 1) {
      std::vector<const DeviceUse*> all = device_uses_;
      std::erase_if(all, [](const DeviceUse* use) { return !use->loaded || use->device == 0; });
      if (!overlap(all)) by_device[0] = all;
    }
    std::erase_if(by_device,
                  [&](const auto& device) { return !agree_in_order(loads, device.second); });
    for (const auto& [device, uses] : by_device) {
      for (std::size_t place = 0; place < loads.size(); ++place) {
        if (by_device.size() == 1) set_match(loads[place], *uses[place]);
        // Only a guess if there are no times and the ports failed to match: the log may be from
        // another run with as many trials.
        const Span& span = spans_[loads[place]];
        matches_[loads[place]].is_guess = !span.time && span.port != 0 && uses[place]->port != 0;
        possible_uses_[loads[place]].insert(uses[place]);
      }
    }
  }

  // Equal counts may be chance, so any times must agree too.
  bool agree_in_order(const std::vector<std::size_t>& loads,
                      const std::vector<const DeviceUse*>& uses) const {
    if (loads.size() != uses.size()) return false;
    std::optional<double> before;
    for (std::size_t place = 0; place < loads.size(); ++place) {
      const Span& span = spans_[loads[place]];
      const DeviceUse& use = *uses[place];
      const std::optional<double> offset = offset_of(loads[place], use);
      const double limit = 0.5 + span.resolution + use.load.end - use.load.start;
      if (!timeline_.may_be(span, use) || (before && offset && std::abs(*offset - *before) > limit))
        return false;
      before = offset;
    }
    return true;
  }

  const std::vector<Span>& spans_;
  const std::vector<const DeviceUse*>& device_uses_;
  bool same_clock_;
  Timeline timeline_;
  std::vector<Match> matches_;
  std::set<const DeviceUse*> taken_;  // those whose load is already matched to a span
  // The devices known to write this log, keyed by the span's count of port changes.
  std::map<int, std::set<std::size_t>> devices_;
  std::map<std::size_t, std::set<const DeviceUse*>> possible_uses_;
};

}  // namespace

std::vector<Match> match_spans(const std::vector<Span>& spans,
                               const std::vector<const DeviceUse*>& uses, bool same_clock) {
  return Matcher(spans, uses, same_clock).run();
}

}  // namespace tvtriage
