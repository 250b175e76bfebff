#include "triage/diagnosis/bundle_triage.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <unordered_map>

#include "base/hashing.h"
#include "base/text.h"
#include "bundle/salvage.h"
#include "triage/comparison/attribute.h"
#include "triage/comparison/features.h"
#include "triage/comparison/rule_search.h"
#include "triage/diagnosis/saved_replays.h"

namespace tvtriage {
namespace {

constexpr int kUnfinished = Row::kPassed - 1;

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

std::string why_incomplete(const Run& run) {
  if (run.stopped_early) return "--fail-fast stopped the run.";
  if (!run.ended && run.spool.path.empty())
    return "The run is incomplete: capture did not record its end.";
  if (!run.ended) return "The run is incomplete: it is still running, or capture was killed.";
  if (run.ending.exit_code == 0) return "The run is incomplete: a part of it was not recorded.";
  return fmt::format("The run is incomplete: the command {}.", describe(run.ending));
}

void add_notes(const Run& run, TriageBuilder& builder) {
  builder.incomplete = builder.incomplete || run.incomplete;
  if (run.incomplete || run.stopped_early) {
    builder.add_note(why_incomplete(run));
  } else if (!run.ending.signal.empty() || run.ending.exit_code.value_or(0) != 0) {
    builder.add_note(fmt::format("The command {}.", describe(run.ending)));
  }
  if (const Trimming& trimming = run.trimming; trimming.any()) {
    std::string note =
        fmt::format("To fit --max-size {}, the files of {} were dropped",
                    size_text(trimming.max_size), counted(trimming.passes, "passing candidate"));
    if (trimming.log_pieces > 0) note += ", then the oldest device logs";
    if (trimming.failures > 0)
      note += fmt::format(", and then the code of {} that failed", trimming.failures);
    builder.add_note(note + ".");
  }
  for (const std::string& gap : run.gaps)
    builder.notes.push_back(gap.starts_with(kLostToDamage) ? gap : "Not recorded: " + gap);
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
               const std::optional<Device>& device, TriageBuilder& builder)
      : bundle_(bundle),
        catalogue_(catalogue),
        builder_(builder),
        prefix_(name.empty() ? "" : fmt::format("{}, ", name)),
        diagnoser_(bundle, catalogue, device),
        samples_(prefix_ + "candidate") {}

  void run() {
    const std::int64_t earlier = builder_.counts.total;
    find_replayed();
    diagnoser_.survey(
        [&](const CandidateSummary& each, std::uint64_t group_key) { note(each, group_key); });
    diagnose_groups();
    for (const Entry& entry : entries_) {
      count(entry);
      add_recurrence(entry, prefix_.empty() ? entry.number : builder_.counts.total);
    }
    check_targets();
    if (!kinds_.empty()) compare_candidates();
    for (const Run& run : bundle_.runs()) {
      for (Diagnosis& diagnosis : run_failures(bundle_, run, catalogue_)) {
        // What ends a run before its first candidate is no candidate's fault.
        if (builder_.counts.total == earlier) diagnosis.scope = Scope::kSetup;
        builder_.findings.add({diagnosis}, [&] { return about(prefix_ + "run", diagnosis); });
      }
      add_notes(run, builder_);
    }
    for (const std::string& note : diagnoser_.notes()) builder_.add_note(note);
  }

 private:
  struct Entry {
    std::int64_t number;
    std::int64_t task;  // the tally's
    int group;
    bool while_allocating;
  };
  struct TaskState {
    std::int64_t number = 0;  // the tally's
    std::string key;
    std::string name;
    std::int64_t best_described = 0;  // the candidate that says most of its device
    std::size_t device_facts = 0;
  };
  struct Replays {
    bool failed = false;
    std::optional<Recurrence> recurrence;
  };
  // Failures that are alike in all that decides their cause.
  struct Group {
    std::int64_t first;
    Kind kind;
  };

  // Passes, too, may have been shown wrong. That needs no survey of the others.
  void find_replayed() {
    for (const std::int64_t number : bundle_.candidates_with(file_name::kAttemptFolder)) {
      const Candidate candidate = bundle_.candidate(number);
      Replays& replays = replayed_[number];
      replays.recurrence = saved_recurrence(bundle_, candidate, catalogue_);
      for (const std::vector<Attempt>& attempts : saved_replays(bundle_, candidate)) {
        for (const Attempt& attempt : attempts) replays.failed |= attempt.failure.has_value();
      }
      if (replays.failed && candidate.outcome != Outcome::kFailed)
        replays.failed = diagnoser_.diagnose(candidate).has_value();
    }
  }

  void add_recurrence(const Entry& entry, std::int64_t shown_number) {
    const auto found = replayed_.find(entry.number);
    if (found == replayed_.end() || !found->second.recurrence) return;
    Recurrence recurrence = *found->second.recurrence;
    recurrence.candidate = shown_number;
    if (recurrence.culprit != 0) recurrence.culprit += shown_number - entry.number;
    if (entry.group >= 0) return builder_.findings.attach(groups_[entry.group].kind, recurrence);
    if (recurrence.failures == 0) return;
    builder_.add_note(
        fmt::format("Candidate {} did not fail in the run, but did in {} of {} replays.",
                    shown_number, recurrence.failures, recurrence.attempts));
  }

  void note(const CandidateSummary& each, std::uint64_t group_key) {
    TaskState& task = tasks_[each.task];
    if (task.number == 0)
      task = {builder_.new_task(), std::to_string(each.task), bundle_.task(each.task).name};
    if (task.best_described == 0 || each.device->size() > task.device_facts) {
      task.best_described = each.number;
      task.device_facts = each.device->size();
    }
    int group = each.outcome == Outcome::kPassed ? Row::kPassed : kUnfinished;
    const auto replays = replayed_.find(each.number);
    const bool failed_again = replays != replayed_.end() && replays->second.failed;
    if (failed_again) group_key = combined_hash(group_key, each.number);
    if (each.outcome == Outcome::kFailed || failed_again) {
      const auto [found, is_new] = group_of_key_.try_emplace(group_key, groups_.size());
      if (is_new) groups_.push_back({each.number});
      group = found->second;
    }
    entries_.push_back({each.number, task.number, group, each.step == Step::kAllocate});
    if (group == kUnfinished) return;
    samples_.add(each.number, group, {task.key, task.name, text_member(*each.device, "address")},
                 each.features);
  }

  // A capture under way may have changed the record since the survey.
  Diagnosis diagnosis_of(std::int64_t number) {
    Candidate candidate = bundle_.candidate(number);
    if (std::optional<Diagnosis> diagnosis = diagnoser_.diagnose(candidate)) return *diagnosis;
    candidate.outcome = Outcome::kFailed;
    return *diagnoser_.diagnose(candidate);
  }

  void diagnose_groups() {
    std::vector<int> outcomes;
    for (Group& group : groups_) {
      const Diagnosis diagnosis = diagnosis_of(group.first);
      group.kind = diagnosis;
      const bool has_room = kinds_.size() < FindingCollector::kMaxFindings;
      outcomes.push_back(has_room ? index_of(diagnosis, kinds_) : static_cast<int>(kinds_.size()));
      if (facts_.size() < kinds_.size()) facts_.push_back(diagnosis.facts);
    }
    samples_.renumber(outcomes);
  }

  void count(const Entry& entry) {
    ++builder_.counts.total;
    if (entry.group == Row::kPassed) return builder_.findings.add_pass(entry.task);
    ++(entry.group == kUnfinished ? builder_.counts.unfinished : builder_.counts.failed);
    if (entry.group == kUnfinished) return;
    const std::int64_t number = prefix_.empty() ? entry.number : builder_.counts.total;
    const Kind& kind = groups_[entry.group].kind;
    builder_.findings.add({kind, number, 1, entry.task, entry.while_allocating}, [&] {
      Diagnosis diagnosis = diagnosis_of(entry.number);
      const std::int64_t read = diagnosis.example != 0 ? diagnosis.example : entry.number;
      return about(fmt::format("{}candidate {}", prefix_, read), std::move(diagnosis));
    });
  }

  void check_targets() {
    for (const auto& [task, state] : tasks_) {
      const Candidate candidate = bundle_.candidate(state.best_described);
      const std::optional<Diagnosis> fault = diagnoser_.check_target(candidate);
      if (!fault) continue;
      if (kinds_.empty()) {  // a run in which nothing failed has no findings
        builder_.add_note(fmt::format("{}: {}. {}", fault->cause->title,
                                      fault->evidence.front().text, fault->advice));
        continue;
      }
      const std::string subject = fmt::format("{}task {}", prefix_, task);
      builder_.findings.add({*fault}, [&] { return about(subject, *fault); });
    }
  }

  void compare_candidates() {
    std::map<int, std::vector<Attribution>> found = attribute(samples_);
    for (int outcome = 0; outcome < std::ssize(kinds_); ++outcome) {
      const std::vector<Attribution> known = rules_from_limit(samples_, outcome, facts_[outcome]);
      builder_.findings.attach(kinds_[outcome], known.empty() ? found[outcome] : known);
    }
    if (samples_.is_full()) builder_.add_note(std::string(Samples::kFullNote));
  }

  const Bundle& bundle_;
  const Catalogue& catalogue_;
  TriageBuilder& builder_;
  std::string prefix_;
  Diagnoser diagnoser_;
  Samples samples_;
  std::map<std::int64_t, TaskState> tasks_;
  std::map<std::int64_t, Replays> replayed_;
  std::vector<Entry> entries_;
  std::vector<Group> groups_;
  std::unordered_map<std::uint64_t, int> group_of_key_;
  std::vector<Kind> kinds_;
  std::vector<Json> facts_;  // of the first failure of each kind
};

}  // namespace

void add_bundle(const Bundle& bundle, std::string_view name, const Catalogue& catalogue,
                const std::optional<Device>& device, TriageBuilder& builder) {
  BundleTriage(bundle, name, catalogue, device, builder).run();
}

Triage triage_bundle(const Bundle& bundle, const Catalogue& catalogue,
                     const std::optional<Device>& device) {
  TriageBuilder builder;
  add_bundle(bundle, "", catalogue, device, builder);
  Triage triage = builder.finish();
  triage.of_one_bundle = true;
  return triage;
}

}  // namespace tvtriage
