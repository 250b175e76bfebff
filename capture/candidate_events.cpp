#include "capture/candidate_events.h"

#include <algorithm>
#include <cmath>
#include <csignal>

namespace tvtriage {
namespace {

// Ctrl-C reaches workers too, and some workers then exit with 0.
bool looks_interrupted(const ProcessEnd& ending) {
  const auto is_sent = [&](int signal) { return ending.signal == signal_name(signal); };
  return ending.exit_code == 0 || is_sent(SIGINT) || is_sent(SIGTERM) || is_sent(SIGHUP) ||
         is_sent(SIGQUIT);
}

void copy_details(const CandidateDetails& given, Candidate& candidate) {
  if (given.arguments) candidate.arguments = *given.arguments;
  if (given.decisions) candidate.decisions = *given.decisions;
  if (given.entry) candidate.entry = *given.entry;
  if (given.launches) candidate.launches = *given.launches;
  if (given.run_seconds) candidate.run_seconds = *given.run_seconds;
  if (given.trial) candidate.trial = given.trial;
  if (given.step) candidate.step = given.step;
  candidate.device.update(given.device);
  from_json(given.session, candidate.session);
}

// A worker pool's job gives a provisional outcome, in case the tuner's own result never arrives.
void apply_job(const Event& event, Candidate& candidate) {
  // A stuck worker ends only because someone kills it, which is not why it failed.
  if (candidate.worker.stuck && event.worker.known()) return;
  if (candidate.worker.stuck) candidate.outcome = Outcome::kUnfinished;
  candidate.worker = event.worker;
  if (event.error() != nullptr) {
    if (!looks_interrupted(candidate.worker)) candidate.outcome = Outcome::kFailed;
  } else if (candidate.step != Step::kBuild) {
    candidate.outcome = Outcome::kPassed;
  }
}

void apply_result(const Event& event, Candidate& candidate) {
  const bool has_died = event.worker.exit_code.value_or(0) != 0 || !event.worker.signal.empty();
  candidate.outcome = event.error() != nullptr || has_died ? Outcome::kFailed : Outcome::kPassed;
  if (candidate.step == Step::kCostModel || event.worker.known() ||
      (candidate.worker.stuck && candidate.outcome == Outcome::kPassed))
    candidate.worker = event.worker;
  if (!event.details.step && candidate.step.value_or(Step::kBuild) == Step::kBuild) {
    candidate.step = Step::kRun;  // a custom runner, whose steps are not seen
  }
}

}  // namespace

void end_step(Candidate& candidate, double began, double now) {
  if (began == 0 || !candidate.step) return;
  candidate.step_seconds[std::string(name_of(*candidate.step))] =
      std::max(0.0, std::round((now - began) * 1e6) / 1e6);
  if (candidate.step == Step::kLoad) candidate.session.loaded = now;
  (candidate.step == Step::kBuild ? candidate.session.built : candidate.session.ended) = now;
}

void apply_event(const Event& event, Candidate& candidate, double& step_began) {
  using enum Event::Kind;
  const bool goes_on =
      event.kind == kStep && step_began != 0 && event.details.step == candidate.step;
  if (event.kind != kDetail && !goes_on)
    end_step(candidate, std::exchange(step_began, 0), event.time);
  copy_details(event.details, candidate);
  if (event.kind == kStep && !goes_on) {
    step_began = event.time;
    candidate.session.ended = 0;
    if (candidate.step == Step::kLoad) candidate.session.loading = event.time;
    if (candidate.outcome == Outcome::kPassed) candidate.outcome = Outcome::kUnfinished;
  }
  if (event.kind == kJob) apply_job(event, candidate);
  if (event.kind == kResult) apply_result(event, candidate);
}

}  // namespace tvtriage
