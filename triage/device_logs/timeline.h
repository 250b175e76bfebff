#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "triage/device_logs/device_uses.h"

// Aligns a log's spans with a run's device uses, when the two clocks differ by an unknown offset.
namespace tvtriage {

struct Pairing {
  std::size_t span = 0;
  const DeviceUse* use = nullptr;

  bool operator==(const Pairing&) const = default;
};

// One possible alignment of some spans with the uses of one device.
struct Fit {
  std::size_t device = 0;
  double offset = 0;  // tuner's clock minus log's clock
  double score = 0;
  std::vector<Pairing> pairs;  // the longest sequence of pairs that skips no load
};

// The allowed error in a span's time, in seconds.
double tolerance_of(const Span& span);

class Timeline {
 public:
  // `same_clock`: the log was captured in the same run as these candidates.
  Timeline(const std::vector<Span>& spans, const std::vector<const DeviceUse*>& uses,
           bool same_clock);

  // Whether the two are consistent in file name, content and arrival time, and in port once
  // `trust_ports` has been called.
  bool may_be(const Span& span, const DeviceUse& use) const;
  void trust_ports() { ports_count_ = true; }

  // The uses of `device` whose connect or load step covers the span's time, in order.
  std::vector<const DeviceUse*> uses_at(const Span& span, std::size_t device, double offset) const;
  // The previous use of the same device that completed its load, and so must be in the log.
  const DeviceUse* previous(const DeviceUse& use) const;
  const std::map<std::size_t, std::vector<const DeviceUse*>>& devices() const { return loads_; }

  // The best fit of the spans in `block`, then any that contradict it and are nearly as good. With
  // `live_lag` (arrival time minus time stamp), tries only offsets close to that.
  std::vector<Fit> search(std::span<const std::size_t> block, std::optional<double> live_lag);

 private:
  const std::vector<const DeviceUse*>& steps_like(const Span& span, std::size_t device) const;
  std::vector<const DeviceUse*> uses_after(const Pairing* last, const Span& span,
                                           std::size_t device, double offset) const;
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
  std::map<std::size_t, std::vector<const DeviceUse*>> connections_;
  std::map<std::size_t, std::vector<const DeviceUse*>> loads_;
};

}  // namespace tvtriage
