#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "triage/device_logs/visits.h"

// Where a log's spans fall among a run's visits, when the two clocks differ by an unknown offset.
namespace tvtriage {

struct Pairing {
  std::size_t span = 0;
  const Visit* visit = nullptr;

  bool operator==(const Pairing&) const = default;
};

// One way to lay some spans over one device's visits.
struct Fit {
  std::size_t device = 0;
  double offset = 0;  // the tuner's clock less the log's
  double score = 0;
  std::vector<Pairing> pairs;  // the longest run of them that skips no visit
};

// What a span's line may be off by.
double tolerance_of(const Span& span);

class Timeline {
 public:
  // `same_clock`: capture saw these lines arrive during the run of these visits.
  Timeline(const std::vector<Span>& spans, const std::vector<const Visit*>& visits,
           bool same_clock);

  // By name, content and time of arrival, and by port once `trust_ports` has been called.
  bool may_be(const Span& span, const Visit& visit) const;
  void trust_ports() { ports_count_ = true; }

  // The visits of `device` in whose step the span's line may have been written, in order.
  std::vector<const Visit*> visits_at(const Span& span, std::size_t device, double offset) const;
  // Its device's last visit before it that surely left a line.
  const Visit* previous(const Visit& visit) const;
  const std::map<std::size_t, std::vector<const Visit*>>& devices() const { return loads_; }

  // The best fit of the spans in `block`, then any that contradict it and are nearly as good.
  // With `live_lag`, only offsets that make the log about as prompt as that says are tried.
  std::vector<Fit> search(std::span<const std::size_t> block, std::optional<double> live_lag);

 private:
  const std::vector<const Visit*>& steps_like(const Span& span, std::size_t device) const;
  std::vector<const Visit*> visits_after(const Pairing* last, const Span& span, std::size_t device,
                                         double offset) const;
  std::vector<double> offsets_for(const Span& span, std::size_t device,
                                  std::optional<double> live_lag) const;
  void add_fits(std::span<const std::size_t> block, std::size_t device,
                std::optional<double> live_lag, std::vector<Fit>& best);
  std::optional<Fit> fit_at(std::span<const std::size_t> block, std::size_t device,
                            double offset) const;

  const std::vector<Span>& spans_;
  bool same_clock_;
  bool ports_count_ = false;
  std::int64_t tries_left_ = 3'000'000;
  // By device, each in order of time.
  std::map<std::size_t, std::vector<const Visit*>> connections_;
  std::map<std::size_t, std::vector<const Visit*>> loads_;
};

}  // namespace tvtriage
