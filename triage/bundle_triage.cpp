#include "triage/bundle_triage.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <unordered_map>

namespace tvtriage {
namespace {

// Where each failed candidate stands among the passing ones.
struct History {
  std::unordered_map<std::int64_t, std::int64_t> task_of_failed;
  std::unordered_map<std::int64_t, std::int64_t> last_passed_in_task;

  // A set-up fault fails everything from then on; a later pass in the task disproves that.
  bool passed_after(std::int64_t failed) const {
    const auto found = last_passed_in_task.find(task_of_failed.at(failed));
    return found != last_passed_in_task.end() && found->second > failed;
  }
};

// Anything else was sent by someone, and is no failure of the run.
bool is_crash(std::string_view signal) {
  constexpr std::array<std::string_view, 6> kCrashes = {"SIGSEGV", "SIGABRT", "SIGBUS",
                                                        "SIGILL",  "SIGFPE",  "SIGTRAP"};
  return std::find(kCrashes.begin(), kCrashes.end(), signal) != kCrashes.end();
}

void add_run_failures(const Bundle& bundle, const Run& run, const Catalogue& catalogue,
                      FindingCollector& collector) {
  for (const std::string& name : names_under(run.files, file_name::kErrorFolder)) {
    Diagnosis diagnosis = diagnose({.error = bundle.read(run.files, name)}, catalogue);
    if (!diagnosis.known()) {
      diagnosis.advice = fmt::format(
          "No candidate is to blame for this error. All of it is in runs/{}/{} of the zip that "
          "`tvtriage export` writes; attach that zip to ask for help.",
          run.id, name);
    }
    collector.add(diagnosis, "run", std::nullopt);
  }
  if (is_crash(run.ending.signal) && !run.ending_explained && run.environment.contains("tvm")) {
    collector.add(diagnose({.ending = run.ending, .process = "tuner"}, catalogue), "run",
                  std::nullopt);
  }
}

void add_notes(const Run& run, std::vector<std::string>& notes) {
  if (!run.ended) {
    notes.emplace_back("The capture is incomplete: it is still running, or was killed.");
  } else if (!run.ending.signal.empty() || run.ending.exit_code.value_or(0) != 0) {
    notes.push_back(fmt::format("The command {}.", describe(run.ending)));
  }
  for (const std::string& gap : run.gaps) notes.push_back("Not recorded: " + gap);
}

Failure failure_of(const Bundle& bundle, const Candidate& candidate) {
  const bool at_build = candidate.step == Step::kBuild;
  const std::string_view output = at_build ? file_name::kBuildOutput : file_name::kRunOutput;
  return {.step = candidate.step,
          .error = bundle.read(candidate.files, file_name::kError),
          .output = candidate.step == Step::kCostModel ? "" : bundle.read(candidate.files, output),
          .ending = candidate.worker};
}

}  // namespace

std::optional<Diagnosis> diagnose_recorded(const Bundle& bundle, const Candidate& candidate,
                                           const Catalogue& catalogue) {
  if (candidate.outcome != Outcome::kFailed) return std::nullopt;
  return diagnose(failure_of(bundle, candidate), catalogue);
}

Triage triage_bundle(const Bundle& bundle, const Catalogue& catalogue) {
  Triage triage;
  FindingCollector collector;
  History history;
  bundle.for_each_candidate([&](const Candidate& candidate) {
    ++triage.counts.total;
    if (candidate.outcome == Outcome::kPassed) {
      history.last_passed_in_task[candidate.task] = candidate.number;
    } else if (candidate.outcome == Outcome::kUnfinished) {
      ++triage.counts.unfinished;
    } else {
      ++triage.counts.failed;
      history.task_of_failed[candidate.number] = candidate.task;
      collector.add(diagnose(failure_of(bundle, candidate), catalogue),
                    fmt::format("candidate {}", candidate.number), candidate.number);
    }
  });
  for (const Run& run : bundle.runs()) {
    add_run_failures(bundle, run, catalogue, collector);
    add_notes(run, triage.notes);
  }
  triage.findings = collector.take();
  for (Finding& finding : triage.findings) {
    const auto passed_after = [&](std::int64_t number) { return history.passed_after(number); };
    if (finding.diagnosis.scope == Scope::kSetup &&
        std::any_of(finding.candidates.begin(), finding.candidates.end(), passed_after)) {
      finding.diagnosis.scope = Scope::kCandidate;
    }
    // What ends a run before its first candidate is no candidate's fault.
    if (triage.counts.total == 0) finding.diagnosis.scope = Scope::kSetup;
  }
  sort_findings(triage.findings);
  return triage;
}

}  // namespace tvtriage
