#include "triage/bundle_triage.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <unordered_map>

namespace tvtriage {
namespace {

// Anything else was sent by someone, and is no failure of the run.
bool is_crash(std::string_view signal) {
  constexpr std::array<std::string_view, 6> kCrashes = {"SIGSEGV", "SIGABRT", "SIGBUS",
                                                        "SIGILL",  "SIGFPE",  "SIGTRAP"};
  return std::find(kCrashes.begin(), kCrashes.end(), signal) != kCrashes.end();
}

std::vector<Diagnosis> run_failures(const Bundle& bundle, const Run& run,
                                    const Catalogue& catalogue) {
  std::vector<Diagnosis> failures;
  for (const std::string& name : names_under(run.files, file_name::kErrorFolder)) {
    Diagnosis diagnosis = diagnose({.error = bundle.read(run.files, name)}, catalogue);
    if (!diagnosis.known()) {
      diagnosis.advice = fmt::format(
          "No candidate is to blame for this error. All of it is in runs/{}/{} of the zip that "
          "`tvtriage export` writes; attach that zip to ask for help.",
          run.id, name);
    }
    failures.push_back(std::move(diagnosis));
  }
  if (is_crash(run.ending.signal) && !run.ending_explained && run.environment.contains("tvm")) {
    failures.push_back(diagnose({.ending = run.ending, .process = "tuner"}, catalogue));
  }
  return failures;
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

void add_bundle(const Bundle& bundle, std::string_view name, const Catalogue& catalogue,
                Tally& tally) {
  const std::string prefix = name.empty() ? "" : fmt::format("{}, ", name);
  const std::int64_t earlier = tally.counts.total;
  std::unordered_map<std::int64_t, std::int64_t> tasks;
  bundle.for_each_candidate([&](const Candidate& candidate) {
    ++tally.counts.total;
    std::int64_t& task = tasks[candidate.task];
    if (task == 0) task = tally.new_task();
    if (candidate.outcome == Outcome::kPassed) {
      tally.findings.add_pass(task);
    } else if (candidate.outcome == Outcome::kUnfinished) {
      ++tally.counts.unfinished;
    } else {
      ++tally.counts.failed;
      const Diagnosis diagnosis = diagnose(failure_of(bundle, candidate), catalogue);
      const std::int64_t number = name.empty() ? candidate.number : tally.counts.total;
      tally.findings.add({diagnosis, number, 1, task, candidate.step == Step::kAllocate}, [&] {
        return about(fmt::format("{}candidate {}", prefix, candidate.number), diagnosis);
      });
    }
  });
  for (const Run& run : bundle.runs()) {
    for (Diagnosis& diagnosis : run_failures(bundle, run, catalogue)) {
      // What ends a run before its first candidate is no candidate's fault.
      if (tally.counts.total == earlier) diagnosis.scope = Scope::kSetup;
      tally.findings.add({diagnosis}, [&] { return about(prefix + "run", diagnosis); });
    }
    add_notes(run, tally.notes);
  }
}

Triage triage_bundle(const Bundle& bundle, const Catalogue& catalogue) {
  Tally tally;
  add_bundle(bundle, "", catalogue, tally);
  Triage triage = tally.finish();
  triage.of_one_bundle = true;
  return triage;
}

}  // namespace tvtriage
