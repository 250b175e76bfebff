#include "capture/candidate_events.h"

#include <algorithm>
#include <cmath>
#include <csignal>

namespace tvtriage {
namespace {

// Ctrl-C reaches workers too, and TVM's worker then exits with 0.
bool looks_interrupted(const ProcessEnd& ending) {
  const auto is_sent = [&](int signal) { return ending.signal == signal_name(signal); };
  return ending.exit_code == 0 || is_sent(SIGINT) || is_sent(SIGTERM) || is_sent(SIGHUP) ||
         is_sent(SIGQUIT);
}

bool gives(const Json& event, std::string_view key) { return !member(event, key).is_null(); }

void copy_details(const Json& event, const Candidate& given, Candidate& candidate) {
  if (gives(event, "arguments")) candidate.arguments = given.arguments;
  if (gives(event, "decisions")) candidate.decisions = given.decisions;
  if (gives(event, "entry")) candidate.entry = given.entry;
  if (gives(event, "launches")) candidate.launches = given.launches;
  if (gives(event, "run_seconds")) candidate.run_seconds = given.run_seconds;
  candidate.device.update(given.device);
  if (given.trial) candidate.trial = given.trial;
  if (given.step) candidate.step = given.step;
  from_json(member(event, "session"), candidate.session);
}

void end_step(Candidate& candidate, double began, double now) {
  if (began == 0 || !candidate.step) return;
  candidate.step_seconds[std::string(name_of(*candidate.step))] =
      std::max(0.0, std::round((now - began) * 1e6) / 1e6);
  if (candidate.step == Step::kLoad) candidate.session.loaded = now;
  if (candidate.step != Step::kBuild) candidate.session.ended = now;
}

// What the pool saw. It stands only until the tuner's own result, if the run lasts that long.
void apply_job(const Json& event, Candidate& candidate) {
  candidate.worker = worker_end(event);
  if (has_error(event)) {
    if (!looks_interrupted(candidate.worker)) candidate.outcome = Outcome::kFailed;
  } else if (candidate.step != Step::kBuild) {
    candidate.outcome = Outcome::kPassed;
  }
}

void apply_result(const Json& event, Candidate& candidate) {
  candidate.outcome = has_error(event) ? Outcome::kFailed : Outcome::kPassed;
  const ProcessEnd ending = worker_end(event);
  if (candidate.step == Step::kCostModel || ending.known()) candidate.worker = ending;
  if (!gives(event, "step") && candidate.step.value_or(Step::kBuild) == Step::kBuild) {
    candidate.step = Step::kRun;  // a custom runner, whose steps are not seen
  }
}

}  // namespace

bool has_error(const Json& event) { return member(event, "files").contains(file_name::kError); }

// Python gives a death by signal as the signal's negative.
ProcessEnd worker_end(const Json& event) {
  ProcessEnd ending;
  if (const Json& code = member(event, "return_code"); code.is_number_integer()) {
    const int value = std::clamp(code.get<int>(), -255, 255);
    ending = process_end_of(value < 0 ? ExitStatus{.signal = -value} : ExitStatus{.code = value});
  }
  if (const Json& limit = member(event, "timeout_seconds"); limit.is_number()) {
    ending.timeout_seconds = limit.get<double>();
  }
  return ending;
}

void apply_event(std::string_view kind, const Json& event, Candidate& candidate,
                 double& step_began) {
  const auto given = event.get<Candidate>();
  const double time = number_member(event, "time", 0);
  if (kind == "step" && !given.step) throw Error("a step has no name");
  const bool goes_on = kind == "step" && step_began != 0 && given.step == candidate.step;
  if (kind != "detail" && !goes_on) end_step(candidate, std::exchange(step_began, 0), time);
  copy_details(event, given, candidate);
  if (kind == "step" && !goes_on) {
    step_began = time;
    candidate.session.ended = 0;
    if (candidate.step == Step::kLoad) candidate.session.loading = time;
    if (candidate.outcome == Outcome::kPassed) candidate.outcome = Outcome::kUnfinished;
  }
  if (kind == "job") apply_job(event, candidate);
  if (kind == "result") apply_result(event, candidate);
}

}  // namespace tvtriage
