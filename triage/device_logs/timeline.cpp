#include "triage/device_logs/timeline.h"

#include <algorithm>
#include <cmath>

namespace tvtriage {
namespace {

// In seconds.
constexpr double kSlack = 0.06;
constexpr double kSharpness = 0.02;
constexpr double kLongestLiveDelay = 2;

constexpr std::size_t kSeeds = 4;
constexpr std::size_t kFitsKept = 8;
constexpr std::size_t kLeastPairs = 3;

// A stamp is cut off, not rounded.
double middle_of(const Span& span) { return *span.time + span.resolution / 2; }

double distance_to(const Visit::Window& window, double time) {
  return std::max({window.start - time, time - window.end, 0.0});
}

bool contradict(const Fit& first, const Fit& second) {
  for (const Pairing& a : first.pairs) {
    for (const Pairing& b : second.pairs) {
      if ((a.span == b.span) != (a.visit == b.visit)) return true;
    }
  }
  return false;
}

// Keeps the few best that pair the spans differently.
void offer(Fit fit, std::vector<Fit>& best) {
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

Timeline::Timeline(const std::vector<Span>& spans, const std::vector<const Visit*>& visits,
                   bool same_clock)
    : spans_(spans), same_clock_(same_clock) {
  for (const Visit* visit : visits) {
    if (visit->device == 0) continue;
    std::vector<const Visit*>& connections = connections_[visit->device];
    std::vector<const Visit*>& loads = loads_[visit->device];
    if (visit->connection.start != 0) connections.push_back(visit);
    if (visit->load.start != 0) loads.push_back(visit);
  }
  for (auto& [device, loads] : loads_) {
    std::stable_sort(loads.begin(), loads.end(),
                     [](const Visit* a, const Visit* b) { return a->load.start < b->load.start; });
  }
}

bool Timeline::may_be(const Span& span, const Visit& visit) const {
  const auto differ = [](auto a, auto b) { return a != 0 && b != 0 && a != b; };
  return !differ(name_hash(span.file), visit.name) && !differ(span.content, visit.content) &&
         !(ports_count_ && differ(span.port, visit.port)) &&
         !(same_clock_ && span.seen && *span.seen + kSlack < visit.began());
}

const std::vector<const Visit*>& Timeline::steps_like(const Span& span, std::size_t device) const {
  return (span.loads() ? loads_ : connections_).at(device);
}

const Visit* Timeline::visit_at(const Span& span, std::size_t device, double offset) const {
  const std::vector<const Visit*>& visits = steps_like(span, device);
  const double time = middle_of(span) + offset;
  const auto later = std::partition_point(visits.begin(), visits.end(), [&](const Visit* visit) {
    return visit->window_for(span).start <= time;
  });
  const Visit* nearest = nullptr;
  double least = tolerance_of(span);
  for (auto each = later == visits.begin() ? later : later - 1;
       each != visits.end() && each <= later; ++each) {
    const double distance = distance_to((*each)->window_for(span), time);
    if (distance > least || !may_be(span, **each)) continue;
    nearest = *each;
    least = distance;
  }
  return nearest;
}

const Visit* Timeline::previous(const Visit& visit) const {
  const std::vector<const Visit*>& visits = loads_.at(visit.device);
  const double start = visit.load.start != 0 ? visit.load.start : visit.began();
  auto each = std::partition_point(visits.begin(), visits.end(),
                                   [&](const Visit* other) { return other->load.start < start; });
  while (each != visits.begin()) {
    if ((*--each)->loaded) return *each;
  }
  return nullptr;
}

// Each pair scores 1, and up to 1 more for a line at the very start or end of its step, which is
// where servers write them. A visit between two pairs that left no line costs 2.
std::optional<Fit> Timeline::fit_at(std::span<const std::size_t> block, std::size_t device,
                                    double offset) const {
  Fit fit{device, offset};
  for (const std::size_t index : block) {
    const Span& span = spans_[index];
    const Visit* visit = visit_at(span, device, offset);
    const Pairing* last = fit.pairs.empty() ? nullptr : &fit.pairs.back();
    if (visit == nullptr || (last != nullptr && last->visit == visit && spans_[last->span].loads()))
      continue;
    const Visit::Window& window = visit->window_for(span);
    const double time = middle_of(span) + offset;
    const double miss = std::min(std::abs(time - window.start), std::abs(time - window.end));
    fit.score += 1 + std::max(0.0, 1 - miss / (kSharpness + span.resolution));
    const Visit* before = previous(*visit);
    if (last != nullptr && before != nullptr && before->began() > last->visit->began())
      fit.score -= 2;
    fit.pairs.push_back({index, visit});
  }
  return fit.score > 0.75 * static_cast<double>(fit.pairs.size()) ? std::optional(fit)
                                                                  : std::nullopt;
}

std::vector<Fit> Timeline::search(std::span<const std::size_t> block,
                                  std::optional<double> live_lag) {
  std::vector<Fit> best;
  for (const auto& [device, loads] : loads_) {
    const std::size_t least_pairs =
        live_lag ? 1 : std::min({kLeastPairs, loads.size(), spans_.size() - 1});
    for (std::size_t seed = 0; seed < block.size(); seed += (block.size() + kSeeds - 1) / kSeeds) {
      const Span& span = spans_[block[seed]];
      const std::vector<const Visit*>& visits = steps_like(span, device);
      const double latest = live_lag ? *span.time + *live_lag + span.resolution + kSlack : INFINITY;
      const double earliest = live_lag ? latest - span.resolution - kLongestLiveDelay : 0;
      auto each = std::partition_point(visits.begin(), visits.end(), [&](const Visit* visit) {
        return visit->window_for(span).end < earliest;
      });
      for (; each != visits.end() && (*each)->window_for(span).start <= latest; ++each) {
        if (!live_lag && --tries_left_ < 0) return {};
        if (!may_be(span, **each)) continue;
        const Visit::Window& window = (*each)->window_for(span);
        for (const double moment : {window.start, std::min(window.end, latest)}) {
          std::optional<Fit> fit = fit_at(block, device, moment - middle_of(span));
          if (!fit || fit->pairs.size() < least_pairs) continue;
          // Of two fits that are alike, the one that has lines arrive sooner.
          if (live_lag) fit->score *= 1 - std::min(0.5, std::abs(*live_lag - fit->offset) / 2);
          offer(std::move(*fit), best);
        }
      }
    }
  }
  if (best.empty()) return best;
  const Fit first = best.front();
  std::erase_if(best, [&](const Fit& other) {
    return other.score < first.score - std::max(0.5, 0.15 * first.score) ||
           !contradict(first, other);
  });
  best.insert(best.begin(), first);
  return best;
}

}  // namespace tvtriage
