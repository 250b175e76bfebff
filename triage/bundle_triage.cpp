#include "triage/bundle_triage.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <unordered_map>

#include "triage/attribution/attribute.h"
#include "triage/attribution/features.h"
#include "triage/attribution/rule_search.h"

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
  } else if (run.stopped_early) {
    notes.emplace_back("--fail-fast stopped the run.");
  } else if (!run.ending.signal.empty() || run.ending.exit_code.value_or(0) != 0) {
    notes.push_back(fmt::format("The command {}.", describe(run.ending)));
  }
  for (const std::string& gap : run.gaps) notes.push_back("Not recorded: " + gap);
}

// A limit that a finding names needs no search, and so no allowance for chance.
std::vector<Attribution> rules_from_limit(const Samples& samples, int outcome, const Json& facts) {
  const bool is_memory = text_member(facts, "resource") == "shared memory";
  if (!facts.contains("limit") || facts.contains("axis") ||
      (!is_memory && !facts.contains("limit_source")))
    return {};
  const std::string feature(is_memory ? feature_name::kSharedBytes : feature_name::kThreads);
  std::vector<Attribution> rules;
  for (const TaskSamples& task : samples.tasks()) {
    Attribution rule =
        test_limit(samples, task, outcome, feature, number_member(facts, "limit", 0));
    if (rule.counts.failures == 0) continue;
    if (rule.counts.errors() > 0) return {};
    rules.push_back(std::move(rule));
  }
  return rules;
}

class BundleTriage {
 public:
  BundleTriage(const Bundle& bundle, std::string_view name, const Catalogue& catalogue,
               const std::optional<Device>& device, Tally& tally)
      : bundle_(bundle),
        catalogue_(catalogue),
        tally_(tally),
        prefix_(name.empty() ? "" : fmt::format("{}, ", name)),
        examiner_(bundle, catalogue, device) {}

  void run() {
    const std::int64_t earlier = tally_.counts.total;
    bundle_.for_each_candidate([&](const Candidate& candidate) { add_candidate(candidate); });
    check_targets();
    if (!kinds_.empty()) compare_candidates();
    for (const Run& run : bundle_.runs()) {
      for (Diagnosis& diagnosis : run_failures(bundle_, run, catalogue_)) {
        // What ends a run before its first candidate is no candidate's fault.
        if (tally_.counts.total == earlier) diagnosis.scope = Scope::kSetup;
        tally_.findings.add({diagnosis}, [&] { return about(prefix_ + "run", diagnosis); });
      }
      add_notes(run, tally_.notes);
    }
    for (const std::string& note : examiner_.notes()) tally_.add_note(note);
  }

 private:
  void add_candidate(const Candidate& candidate) {
    ++tally_.counts.total;
    std::int64_t& task = tasks_[candidate.task];
    if (task == 0) task = tally_.new_task();
    Candidate& witness = best_described_[candidate.task];
    if (witness.number == 0 || candidate.device.size() > witness.device.size()) witness = candidate;
    if (candidate.outcome == Outcome::kPassed) {
      tally_.findings.add_pass(task);
    } else if (candidate.outcome == Outcome::kUnfinished) {
      ++tally_.counts.unfinished;
    } else {
      add_failure(candidate, *examiner_.diagnose(candidate), task);
    }
  }

  void add_failure(const Candidate& candidate, const Diagnosis& diagnosis, std::int64_t task) {
    ++tally_.counts.failed;
    const std::int64_t number = prefix_.empty() ? candidate.number : tally_.counts.total;
    tally_.findings.add({diagnosis, number, 1, task, candidate.step == Step::kAllocate}, [&] {
      return about(fmt::format("{}candidate {}", prefix_, candidate.number), diagnosis);
    });
    if (kinds_.size() >= FindingCollector::kMaxFindings) return;
    outcomes_[candidate.number] = index_of(diagnosis, kinds_);
    if (facts_.size() < kinds_.size()) facts_.push_back(diagnosis.facts);
  }

  void check_targets() {
    for (const auto& [task, candidate] : best_described_) {
      const std::optional<Diagnosis> fault = examiner_.check_target(candidate);
      if (!fault) continue;
      if (kinds_.empty()) {  // a run in which nothing failed has no findings
        tally_.add_note(fmt::format("{}: {}. {}", fault->cause->title, fault->evidence.front().text,
                                    fault->advice));
        continue;
      }
      const std::string subject = fmt::format("{}task {}", prefix_, task);
      tally_.findings.add({*fault}, [&] { return about(subject, *fault); });
    }
  }

  void compare_candidates() {
    const std::map<std::int64_t, Task> tasks = bundle_.tasks();
    Samples samples(prefix_ + "candidate");
    Features features;
    bundle_.for_each_candidate([&](const Candidate& candidate) {
      const bool failed = outcomes_.contains(candidate.number);
      if ((!failed && candidate.outcome != Outcome::kPassed) || !tasks.contains(candidate.task) ||
          samples.is_full())
        return;
      features.clear();
      add_resources(kernels_of(bundle_, candidate), features);
      add_decisions(candidate.decisions, features);
      samples.add(candidate.number, failed ? outcomes_[candidate.number] : Row::kPassed,
                  {std::to_string(candidate.task), tasks.at(candidate.task).name,
                   text_member(candidate.device, "address")},
                  features);
    });
    std::map<int, std::vector<Attribution>> found = attribute(samples);
    for (int outcome = 0; outcome < std::ssize(kinds_); ++outcome) {
      const std::vector<Attribution> known = rules_from_limit(samples, outcome, facts_[outcome]);
      tally_.findings.attach(kinds_[outcome], known.empty() ? found[outcome] : known);
    }
    if (samples.is_full()) tally_.add_note(std::string(Samples::kFullNote));
  }

  const Bundle& bundle_;
  const Catalogue& catalogue_;
  Tally& tally_;
  std::string prefix_;
  Examiner examiner_;
  std::unordered_map<std::int64_t, std::int64_t> tasks_;  // the tally's number for each
  std::map<std::int64_t, Candidate> best_described_;      // of each task, as to its device
  std::unordered_map<std::int64_t, int> outcomes_;  // of the failed, indices into the next two
  std::vector<Kind> kinds_;
  std::vector<Json> facts_;
};

}  // namespace

void add_bundle(const Bundle& bundle, std::string_view name, const Catalogue& catalogue,
                const std::optional<Device>& device, Tally& tally) {
  BundleTriage(bundle, name, catalogue, device, tally).run();
}

Triage triage_bundle(const Bundle& bundle, const Catalogue& catalogue,
                     const std::optional<Device>& device) {
  Tally tally;
  add_bundle(bundle, "", catalogue, device, tally);
  Triage triage = tally.finish();
  triage.of_one_bundle = true;
  return triage;
}

}  // namespace tvtriage
