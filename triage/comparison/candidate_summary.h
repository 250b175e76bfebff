#pragma once

#include <functional>
#include <vector>

#include "bundle/bundle.h"
#include "triage/comparison/samples.h"
#include "triage/inspection/kernel.h"

namespace tvtriage {

// What triage needs of every candidate. It is far quicker to read than a Candidate.
struct CandidateSummary {
  std::int64_t number = 0;
  std::int64_t task = 0;
  std::int64_t batch = 0;
  Outcome outcome = Outcome::kUnfinished;
  std::optional<Step> step;
  std::int64_t like = 0;
  Thinning thinning = Thinning::kWhole;
  bool has_load_step = false;
  double run_seconds = 0;  // their mean
  // When its build and its session ended, and how long its steps took. 0 means unknown.
  double built = 0;
  double ended = 0;
  double build_seconds = 0;
  double connect_seconds = 0;
  double device_seconds = 0;  // all the steps after `connect`
  ProcessEnd worker;
  const DeviceRecord* device =
      nullptr;  // equal ones share an address, within one `for_each_summary`
  std::vector<Kernel> kernels;
  std::size_t linkage = 0;  // see `measure_resources`
  Features features;        // resources, then decisions
};

// Some candidates of a bundle, as ranges of numbers with both ends included.
using CandidateRanges = std::vector<std::pair<std::int64_t, std::int64_t>>;

void for_each_summary(const Bundle& bundle, const CandidateRanges& ranges,
                      const std::function<void(const CandidateSummary&)>& visit);

// Gives candidates that have only what a list of them shows: their numbers, outcome, step and
// times. `visit` must be quick, since it runs under a database lock.
void for_each_list_entry(const Bundle& bundle, const CandidateRanges& ranges,
                         const std::function<void(Candidate&)>& visit);

// The same for the decisions of the passes of `tasks`.
void for_each_pass(const Bundle& bundle, const std::set<std::int64_t>& tasks,
                   const std::function<void(std::int64_t number, std::int64_t task,
                                            const Features& decisions)>& visit);

Features decision_features(const Decisions& decisions);

}  // namespace tvtriage
