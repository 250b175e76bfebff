#include "triage/device_logs/timeline.h"

#include <algorithm>
#include <cmath>

namespace tvtriage {
namespace {

// In seconds.
constexpr double kSlack = 0.06;
constexpr double kSharpness = 0.02;
constexpr double kLongestLiveDelay = 2;
constexpr double kUsualGap = 2;

constexpr std::size_t kSeeds = 4;
constexpr std::size_t kFitsKept = 8;
constexpr std::size_t kMostMisses = 6;

// In the units of a fit's score.
constexpr double kCostOfStrayLine = 1;
constexpr double kCostOfUnloggedLoad = 3;
constexpr double kCostOfDelay = 15;  // for each second by which a live log would lag
constexpr double kMargin = 3;

// Time stamps are truncated, not rounded, so the best estimate is half a unit later.
double middle_of(const Span& span) { return *span.time + span.resolution / 2; }

double distance_to(const DeviceUse::Window& window, double time) {
  return std::max({window.start - time, time - window.end, 0.0});
}

// The log-likelihood ratio for one pairing. Servers mostly log at the very start or end of a step,
// so those times score highest.
double evidence_of(const Span& span, const DeviceUse& use, double time, const DeviceUse* before) {
  const DeviceUse::Window& window = use.window_for(span);
  const double gap = before == nullptr ? kUsualGap : use.began() - before->began();
  const double reach = kSharpness + span.resolution / 2;
  double density = 0.2 / (window.end - window.start + 2 * tolerance_of(span));
  for (const double end : {window.start, window.end})
    density += std::abs(time - end) <= reach ? 0.4 / (2 * reach) : 0;
  return std::max(0.1, std::log(density * std::min(gap, 2 * kUsualGap + 4 * span.resolution)));
}

bool is_among(const std::vector<const DeviceUse*>& loads, double time) {
  return !loads.empty() && time > loads.front()->began() && time < loads.back()->load.start;
}

bool contradict(const Fit& first, const Fit& second) {
  for (const Pairing& a : first.pairs) {
    for (const Pairing& b : second.pairs) {
      if ((a.span == b.span) != (a.use == b.use)) return true;
    }
  }
  return false;
}

// Keeps the few best that pair the spans differently.
void keep_if_best(Fit fit, std::vector<Fit>& best) {
  const auto same = std::find_if(best.begin(), best.end(), [&](const Fit& other) {
    return other.device == fit.device && other.pairs == fit.pairs;
  });
  if (same == best.end()) {
    best.push_back(std::move(fit));
  } else if (fit.score > same->score) {
    *same = std::move(fit);
  }
  std::stable_sort(best.begin(), best.end(),
                   [](const Fit& a, const Fit& b) { return a.score > b.score; });
  best.resize(std::min(best.size(), kFitsKept));
}

}  // namespace

double tolerance_of(const Span& span) { return kSlack + span.resolution / 2; }

Timeline::Timeline(const std::vector<Span>& spans, const std::vector<const DeviceUse*>& uses,
                   bool same_clock)
    : spans_(spans), same_clock_(same_clock) {
  for (const DeviceUse* use : uses) {
    if (use->device == 0) continue;
    std::vector<const DeviceUse*>& connections = connections_[use->device];
    std::vector<const DeviceUse*>& loads = loads_[use->device];
    if (use->connection.start != 0) connections.push_back(use);
    if (use->load.start != 0) loads.push_back(use);
  }
  for (auto& [device, loads] : loads_) {
    std::stable_sort(loads.begin(), loads.end(), [](const DeviceUse* a, const DeviceUse* b) {
      return a->load.start < b->load.start;
    });
  }
}

bool Timeline::may_be(const Span& span, const DeviceUse& use) const {
  const auto differ = [](auto a, auto b) { return a != 0 && b != 0 && a != b; };
  return !differ(name_hash(span.file), use.name) && !differ(span.content, use.content) &&
         !(ports_count_ && differ(span.port, use.port)) &&
         !(same_clock_ && span.seen && *span.seen + kSlack < use.began());
}

const std::vector<const DeviceUse*>& Timeline::steps_like(const Span& span,
                                                          std::size_t device) const {
  return (span.loads() ? loads_ : connections_).at(device);
}

std::vector<const DeviceUse*> Timeline::uses_at(const Span& span, std::size_t device,
                                                double offset) const {
  const std::vector<const DeviceUse*>& uses = steps_like(span, device);
  const double time = middle_of(span) + offset;
  const double tolerance = tolerance_of(span);
  auto each = std::partition_point(uses.begin(), uses.end(), [&](const DeviceUse* use) {
    return use->window_for(span).start <= time + tolerance;
  });
  std::vector<const DeviceUse*> found;
  while (each != uses.begin() && distance_to((*--each)->window_for(span), time) <= tolerance) {
    if (may_be(span, **each)) found.insert(found.begin(), *each);
  }
  return found;
}

const DeviceUse* Timeline::previous(const DeviceUse& use) const {
  const std::vector<const DeviceUse*>& uses = loads_.at(use.device);
  const double start = use.load.start != 0 ? use.load.start : use.began();
  auto each = std::partition_point(
      uses.begin(), uses.end(), [&](const DeviceUse* other) { return other->load.start < start; });
  while (each != uses.begin()) {
    if ((*--each)->loaded) return *each;
  }
  return nullptr;
}

// The uses that fit the span and follow `last`. Coarse stamps can fit two, and then order decides.
std::vector<const DeviceUse*> Timeline::uses_after(const Pairing* last, const Span& span,
                                                   std::size_t device, double offset) const {
  std::vector<const DeviceUse*> near = uses_at(span, device, offset);
  if (last == nullptr) return near;
  std::erase_if(near, [&](const DeviceUse* each) {
    return each == last->use ? spans_[last->span].loads() : each->began() < last->use->began();
  });
  return near;
}

// The score is the log of how much likelier the lines' times are under this offset than by chance.
std::optional<Fit> Timeline::fit_at(std::span<const std::size_t> block, std::size_t device,
                                    double offset) const {
  const std::vector<const DeviceUse*>& loads = loads_.at(device);
  Fit fit{device, offset};
  std::vector<Pairing> chain;
  std::size_t misses = 0;
  double previous_time = 0;
  for (const std::size_t index : block) {
    const Span& span = spans_[index];
    const double time = middle_of(span) + offset;
    if (std::exchange(previous_time, time) > time + span.resolution + 1) chain.clear();
    const Pairing* last = chain.empty() ? nullptr : &chain.back();
    const std::vector<const DeviceUse*> near = uses_after(last, span, device, offset);
    if (near.empty()) {
      if (!is_among(loads, time)) continue;
      fit.score -= kCostOfStrayLine;
      if (++misses > kMostMisses && fit.score < 0) return std::nullopt;
      continue;
    }
    const DeviceUse* use = near.front();
    const DeviceUse* before = previous(*use);
    fit.score += evidence_of(span, *use, time, before);
    if (last != nullptr && before != nullptr && before->began() > last->use->began()) {
      fit.score -= kCostOfUnloggedLoad;
      chain.clear();
    }
    if (chain.empty() && near.size() > 1) continue;
    chain.push_back({index, use});
    if (chain.size() > fit.pairs.size()) fit.pairs = chain;
  }
  return fit.score > 0 && !fit.pairs.empty() ? std::optional(fit) : std::nullopt;
}

// The offsets that put the span at the start or end of one of the device's connect or load steps.
std::vector<double> Timeline::offsets_for(const Span& span, std::size_t device,
                                          std::optional<double> live_lag) const {
  const std::vector<const DeviceUse*>& uses = steps_like(span, device);
  const double latest = live_lag ? *span.time + *live_lag + span.resolution + kSlack : INFINITY;
  const double earliest = live_lag ? latest - span.resolution - kLongestLiveDelay : 0;
  auto each = std::partition_point(uses.begin(), uses.end(), [&](const DeviceUse* use) {
    return use->window_for(span).end < earliest;
  });
  std::vector<double> offsets;
  for (; each != uses.end() && (*each)->window_for(span).start <= latest; ++each) {
    if (!may_be(span, **each)) continue;
    const DeviceUse::Window& window = (*each)->window_for(span);
    for (const double moment : {window.start, std::min(window.end, latest)})
      offsets.push_back(moment - middle_of(span));
  }
  return offsets;
}

void Timeline::add_fits(std::span<const std::size_t> block, std::size_t device,
                        std::optional<double> live_lag, std::vector<Fit>& best) {
  // Without a known lag, any span might pair with any load by chance, so the score must beat the
  // number of such pairings.
  const std::size_t uses = loads_.at(device).size() + 1;
  const double least_score =
      live_lag ? 0 : std::log(static_cast<double>(spans_.size() * uses)) + 2 * kMargin;
  for (std::size_t seed = 0; seed < block.size(); seed += (block.size() + kSeeds - 1) / kSeeds) {
    if (!live_lag) tries_left_ -= static_cast<std::int64_t>(uses);
    for (const double offset : offsets_for(spans_[block[seed]], device, live_lag)) {
      std::optional<Fit> fit = fit_at(block, device, offset);
      if (!fit || fit->score < least_score) continue;
      // Prefer offsets close to the observed lag.
      if (live_lag) fit->score -= kCostOfDelay * std::abs(*live_lag - offset);
      keep_if_best(std::move(*fit), best);
    }
  }
}

std::vector<Fit> Timeline::search(std::span<const std::size_t> block,
                                  std::optional<double> live_lag) {
  std::vector<Fit> best;
  if (!live_lag && tries_left_ < 0) return best;
  for (const auto& [device, loads] : loads_) add_fits(block, device, live_lag, best);
  if (best.empty()) return best;
  const Fit first = best.front();
  std::erase_if(best, [&](const Fit& other) {
    return other.score <
               first.score - (live_lag ? kMargin / 2 : std::max(kMargin, first.score / 4)) ||
           !contradict(first, other);
  });
  best.insert(best.begin(), first);
  return best;
}

}  // namespace tvtriage
