#include "triage/diagnosis/bundle_triage.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "bundle/salvage.h"
#include "triage/comparison/attribute.h"
#include "triage/comparison/decision_labels.h"
#include "triage/comparison/features.h"
#include "triage/comparison/rule_search.h"
#include "triage/diagnosis/guard_notes.h"
#include "triage/diagnosis/saved_replays.h"
#include "triage/diagnosis/stall_diagnosis.h"

namespace tvtriage {
namespace {

std::string why_incomplete(const Run& run) {
  if (run.stopped_early) return "--fail-fast stopped the run.";
  if (!run.ended && run.spool.path.empty())
    return "The run is incomplete: capture did not record its end.";
  if (!run.ended) return "The run is incomplete: it is still running, or capture was killed.";
  if (run.interrupted && !run.failed()) return "The run is incomplete: it was stopped with Ctrl-C.";
  if (run.ending.exit_code == 0) return "The run is incomplete: a part of it was not recorded.";
  return fmt::format("The run is incomplete: the command {}.", describe(run.ending));
}

void add_notes(const Run& run, TriageBuilder& builder) {
  builder.incomplete = builder.incomplete || run.incomplete;
  builder.has_unread_parts = builder.has_unread_parts || !run.gaps.empty();
  for (const Stall& stall : run.stalls) {
    if (!stall.ended) continue;
    builder.add_note(fmt::format(
        "The run stood still for {:.0f} s{}, and then went on.", *stall.ended - stall.since,
        stall.kind == Stall::Kind::kTracker ? ", waiting for a device" : ""));
  }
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
std::vector<Attribution> rules_from_limit(const Samples& samples, int outcome,
                                          const ExceededLimit& limit) {
  const std::string feature(limit.is_shared_memory ? feature_name::kSharedBytes
                                                   : feature_name::kThreads);
  std::vector<Attribution> rules;
  for (const TaskSamples& task : samples.tasks()) {
    Attribution rule = test_limit(samples, task, outcome, feature, limit.value);
    if (rule.counts.failures == 0) continue;
    if (rule.counts.errors() > 0) return {};
    rules.push_back(std::move(rule));
  }
  return rules;
}

// Counts a bundle's candidates into findings. All judgement is the Diagnoser's.
class BundleTriage {
 public:
  BundleTriage(const Bundle& bundle, std::string_view name, const Catalogue& catalogue,
               Diagnoser& diagnoser, TriageBuilder& builder)
      : bundle_(bundle),
        catalogue_(catalogue),
        diagnoser_(diagnoser),
        builder_(builder),
        prefix_(name.empty() ? "" : fmt::format("{}, ", name)),
        offset_(builder.counts.total),
        samples_(prefix_ + "candidate") {}

  void run() {
    builder_.has_bundles = true;
    for (const auto& [id, task] : bundle_.tasks()) task_state(id);
    for (const Entry& entry :
         diagnoser_.survey().entries(std::bind_front(&BundleTriage::note, this))) {
      const std::optional<Kind> kind = diagnoser_.kind_of(entry);
      count(entry, kind);
      if (diagnoser_.survey().has_saved_replays(entry)) add_recurrence(entry, kind);
    }
    check_targets();
    if (!kinds_.empty()) compare_candidates();
    for (const Run& run : bundle_.runs()) {
      for (const Diagnosis& failure : diagnoser_.diagnose(run)) {
        Finding& finding = builder_.findings.add_of_run(about(prefix_ + "run", failure));
        finding.ended_run = finding.ended_run || run.failed() || run.incomplete;
      }
      add_wall_time(run);
      add_notes(run, builder_);
    }
    note_missing_tuners();
    for (std::string& note : guard_notes(bundle_.tasks())) builder_.add_note(std::move(note));
    for (std::string& note : check_notes(bundle_.tasks())) builder_.add_note(std::move(note));
    for (const std::string& note : diagnoser_.notes()) builder_.add_note(note);
  }

 private:
  using Entry = RunSurvey::Entry;

  struct TaskState {
    std::string key;
    std::string name;
    std::int64_t number = 0;          // in the builder
    std::int64_t best_described = 0;  // the candidate that says most of its device
    std::size_t device_facts = 0;
  };

  TaskState& task_state(std::int64_t id) {
    const auto [found, is_new] = tasks_.try_emplace(id);
    if (is_new) {
      const std::string& name = diagnoser_.task(id).name;
      found->second = {std::to_string(id), name, builder_.new_task(name)};
      if (found->second.number <= TriageBuilder::kMaxTasks)
        builder_.task(found->second.number).id = id;
    }
    return found->second;
  }

  void note(const CandidateSummary& each, const Entry& entry) {
    TaskState& task = task_state(each.task);
    if (task.best_described == 0 || each.device->json().size() > task.device_facts) {
      task.best_described = each.number;
      task.device_facts = each.device->json().size();
    }
    timelines_[diagnoser_.task(each.task).run].add(each);
    if (each.outcome == Outcome::kPassed) {
      // A replay may have shown it to be wrong, which cannot be asked during the survey.
      if (entry.group != RunSurvey::kNoGroup) replayed_seconds_[each.number] = each.run_seconds;
      if (entry.group == RunSurvey::kNoGroup)
        builder_.task(task.number).best.offer(offset_ + each.number, each.run_seconds);
    }
    if (each.outcome == Outcome::kUnfinished || each.thinning >= Thinning::kOutcomeOnly) return;
    samples_.add(each.number, entry.group == RunSurvey::kNoGroup ? Row::kPassed : entry.group,
                 {task.key, task.name, each.device->address()}, each.features);
  }

  // A capture under way may have changed the record since the survey.
  Diagnosis diagnosis_of(std::int64_t number) {
    Candidate candidate = bundle_.candidate(number);
    if (std::optional<Diagnosis> diagnosis = diagnoser_.diagnose(candidate)) return *diagnosis;
    candidate.outcome = Outcome::kFailed;
    return *diagnoser_.diagnose(candidate);
  }

  // Groups are numbered in the order in which they first appear.
  void note_group(const Entry& entry, const std::optional<Kind>& kind) {
    if (entry.group != std::ssize(outcome_of_group_)) return;
    const bool has_room = kinds_.size() < FindingCollector::kMaxFindings;
    outcome_of_group_.push_back(!kind      ? Row::kPassed
                                : has_room ? index_of(*kind, kinds_)
                                           : static_cast<int>(kinds_.size()));
    if (limits_.size() < kinds_.size())
      limits_.push_back(exceeded_limit(diagnosis_of(entry.number)));
  }

  void count(const Entry& entry, const std::optional<Kind>& kind) {
    note_group(entry, kind);
    const std::int64_t task = tasks_.at(entry.task).number;
    const bool is_unfinished = !kind && entry.outcome != Outcome::kPassed;
    builder_.count({1, kind ? 1 : 0, is_unfinished ? 1 : 0}, task);
    if (!kind && replayed_seconds_.contains(entry.number))
      builder_.task(task).best.offer(offset_ + entry.number, replayed_seconds_[entry.number]);
    if (!kind) return;
    Finding& finding = builder_.findings.add_diagnosed(*kind, offset_ + entry.number, task, [&] {
      Diagnosis diagnosis = diagnosis_of(entry.number);
      const std::int64_t read = diagnosis.example != 0 ? diagnosis.example : entry.number;
      return about(fmt::format("{}candidate {}", prefix_, read), std::move(diagnosis));
    });
    if (diagnoser_.survey().has_saved_replays(entry)) prefer_reduced(entry.number, finding);
    finding.ended_run =
        finding.ended_run || entry.ended_run || finding.diagnosis.facts.contains("stuck");
  }

  // A candidate that has been reduced is the best example of its finding.
  void prefer_reduced(std::int64_t number, Finding& finding) {
    if (finding.diagnosis.reduction && finding.diagnosis.example != 0) return;
    Diagnosis own = diagnosis_of(number);
    if (!own.reduction) return;
    own.example = offset_ + number;
    finding.diagnosis = about(fmt::format("{}candidate {}", prefix_, number), std::move(own));
  }

  void add_wall_time(const Run& run) {
    double began = 0;
    for (const auto& [id, state] : tasks_) {
      const Task& task = diagnoser_.task(id);
      if (task.run == run.id && began == 0) began = task.announced;
    }
    double total = 0;
    for (const auto& [id, seconds] : timelines_[run.id].wall_times(began)) {
      if (!tasks_.contains(id)) continue;
      std::optional<WallTime>& sum = builder_.task(tasks_.at(id).number).wall_time;
      sum = sum.value_or(WallTime()) += seconds;
      total += seconds.total();
    }
    if (total > 0) builder_.run_seconds += std::max(total, run.ended.value_or(0) - run.started);
  }

  void add_recurrence(const Entry& entry, const std::optional<Kind>& kind) {
    std::optional<Recurrence> recurrence =
        saved_recurrence(bundle_, bundle_.candidate(entry.number), catalogue_);
    if (!recurrence) return;
    recurrence->candidate += offset_;
    if (recurrence->culprit != 0) recurrence->culprit += offset_;
    if (kind) return builder_.findings.attach(*kind, *recurrence);
    if (recurrence->failures == 0) return;
    builder_.add_note(
        fmt::format("Candidate {} did not fail in the run, but did in {} of {} replays.",
                    recurrence->candidate, recurrence->failures, recurrence->attempts));
  }

  void note_missing_tuners() {
    for (const auto& [id, state] : tasks_) {
      const Task& task = diagnoser_.task(id);
      const std::string folder = task.settings.tuner_folder();
      if (folder.empty() || tuner_of(task) != nullptr) continue;
      builder_.add_note(fmt::format(
          "The run used the tuner's folder '{}'. Pass it with --tuners, to get its own causes and "
          "advice, and to replay.",
          clip(folder, 60)));
    }
  }

  void check_targets() {
    for (const auto& [task, state] : tasks_) {
      if (state.best_described == 0) continue;
      const Candidate candidate = bundle_.candidate(state.best_described);
      const std::optional<Diagnosis> fault = diagnoser_.check_target(candidate);
      if (!fault) continue;
      if (kinds_.empty()) {  // a run in which nothing failed has no findings
        builder_.add_note(fmt::format("{}: {}. {}", fault->cause->title,
                                      fault->evidence.front().text, fault->advice));
        continue;
      }
      const std::string subject = fmt::format("{}task {}", prefix_, task);
      builder_.findings.add_of_run(about(subject, *fault)).tasks.push_back(state.name);
    }
  }

  void compare_candidates() {
    samples_.renumber(outcome_of_group_);
    std::map<int, std::vector<Attribution>> found = attribute(samples_);
    for (int outcome = 0; outcome < std::ssize(kinds_); ++outcome) {
      std::vector<Attribution> rules;
      if (limits_[outcome]) rules = rules_from_limit(samples_, outcome, *limits_[outcome]);
      if (rules.empty()) rules = std::move(found[outcome]);
      label_rules(rules, samples_, outcome, [&](std::int64_t number) {
        return decision_labels(bundle_, bundle_.candidate(number));
      });
      builder_.findings.attach(kinds_[outcome], rules);
    }
    if (samples_.is_full()) builder_.add_note(std::string(Samples::kFullNote));
  }

  const Bundle& bundle_;
  const Catalogue& catalogue_;
  Diagnoser& diagnoser_;
  TriageBuilder& builder_;
  std::string prefix_;
  std::int64_t offset_;  // the candidates of earlier inputs
  Samples samples_;
  std::map<std::int64_t, TaskState> tasks_;
  std::map<std::int64_t, RunTimeline> timelines_;    // by run
  std::map<std::int64_t, double> replayed_seconds_;  // of passes that failed in a replay
  std::vector<int> outcome_of_group_;                // an index into the next two, or Row::kPassed
  std::vector<Kind> kinds_;
  std::vector<std::optional<ExceededLimit>> limits_;
};

}  // namespace

Triage::Unchecked unchecked_results(const Bundle& bundle, const Triage& triage) {
  using enum Triage::Unchecked;
  if (triage.status != Status::kHealthy) return kNothing;
  for (const TaskSummary& summary : triage.tasks) {
    if (summary.best.candidate == 0 || summary.id == 0) continue;
    const Task task = bundle.task(summary.id);
    const Tuner* tuner = tuner_of(task);
    if (tuner == nullptr || !tuner->has_adapter() || task.settings.json().contains("check"))
      continue;
    if (tuner->checks_in_run) return kForCapture;
    const auto replays = saved_replays(bundle, bundle.candidate(summary.best.candidate));
    if (std::none_of(replays.begin(), replays.end(),
                     [](const auto& each) { return each.front().passed_check(); }))
      return kForVerify;
  }
  return kNothing;
}

void add_bundle(const Bundle& bundle, std::string_view name, const Catalogue& catalogue,
                const std::optional<Device>& device, TriageBuilder& builder) {
  Diagnoser diagnoser(bundle, catalogue, device, builder.counts.total);
  BundleTriage(bundle, name, catalogue, diagnoser, builder).run();
}

Triage triage_bundle(const Bundle& bundle, const Catalogue& catalogue, Diagnoser& diagnoser) {
  TriageBuilder builder;
  BundleTriage(bundle, "", catalogue, diagnoser, builder).run();
  Triage triage = builder.finish(catalogue);
  triage.of_one_bundle = true;
  triage.unchecked = unchecked_results(bundle, triage);
  return triage;
}

Triage triage_bundle(const Bundle& bundle, const Catalogue& catalogue,
                     const std::optional<Device>& device) {
  Diagnoser diagnoser(bundle, catalogue, device);
  return triage_bundle(bundle, catalogue, diagnoser);
}

}  // namespace tvtriage
