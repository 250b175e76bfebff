#include "export/selection.h"

#include <span>

#include "triage/comparison/candidate_diff.h"

namespace tvtriage {
namespace {

constexpr std::size_t kMostWeighed = 200;
constexpr std::size_t kMostNeighbours = 20;

// Prefers an early candidate unless a later one is much smaller: after a crash, later failures are
// often only its side effects.
std::int64_t small_example(const Bundle& bundle, const Finding& finding) {
  if (finding.diagnosis.sticky || finding.diagnosis.example != 0) return finding.example();
  std::int64_t best = finding.example();
  std::uint64_t best_size = UINT64_MAX;
  const std::span numbers(finding.candidates);
  for (const std::int64_t number : numbers.first(std::min(numbers.size(), kMostWeighed))) {
    const Candidate candidate = bundle.candidate(number);
    std::uint64_t size = 0;
    for (const auto& [name, file] : candidate.files) size += is_message_file(name) ? 0 : file.size;
    if (size == 0 || size + size / 2 >= best_size) continue;
    best = number;
    best_size = size;
  }
  return best;
}

// The candidate that a run died or stalled in may be the reason.
void add_unfinished(const Bundle& bundle, Selection& selection, Diagnoser& diagnoser) {
  for (const Run& run : bundle.runs()) {
    const bool was_cut_short = run.failed() || (!run.stalls.empty() && !run.stalls.back().ended);
    const auto entry = was_cut_short ? diagnoser.furthest_unfinished(run) : std::nullopt;
    if (entry) selection.add_example(entry->number);
  }
}

// With no failure to show, the question is whether the winners are right.
void add_winners(const Triage& triage, Selection& selection) {
  for (const TaskSummary& task : triage.tasks) {
    if (task.best.candidate != 0) selection.add_example(task.best.candidate);
  }
}

void add_neighbours(const Bundle& bundle, Selection& selection, Diagnoser& diagnoser) {
  std::vector<Candidate> failures;
  for (const std::int64_t number : selection.examples) {
    if (failures.size() == kMostNeighbours) break;
    if (Candidate example = bundle.candidate(number); example.outcome == Outcome::kFailed)
      failures.push_back(std::move(example));
  }
  if (!failures.empty()) selection.neighbours = nearest_passes(bundle, failures, diagnoser);
}

// A finding lists only so many of its candidates.
void add_unlisted(const Finding& finding, std::int64_t example, Selection& selection,
                  Diagnoser& diagnoser) {
  if (std::ssize(finding.candidates) == finding.count) return;
  for (const RunSurvey::Entry& entry : diagnoser.survey().entries()) {
    const std::optional<Kind> kind = diagnoser.kind_of(entry);
    if (kind && kind->same_as(finding.diagnosis) && entry.number != example)
      selection.alike[entry.number] = example;
  }
}

}  // namespace

Selection select_examples(const Bundle& bundle, const Triage& triage,
                          const std::vector<std::int64_t>& numbers, Diagnoser& diagnoser) {
  Selection selection;
  for (const std::int64_t number : numbers) {
    const Candidate named = bundle.candidate(number);
    if (named.like && named.files.empty()) {
      throw Error("an earlier export left out the files of candidate {}; it failed like {}", number,
                  *named.like);
    }
    selection.add_example(number);
  }
  for (const Finding& finding : triage.findings) {
    if (finding.candidates.empty()) continue;
    const auto named = std::find_first_of(finding.candidates.begin(), finding.candidates.end(),
                                          numbers.begin(), numbers.end());
    const std::int64_t example =
        named != finding.candidates.end() ? *named : small_example(bundle, finding);
    if (named == finding.candidates.end()) selection.examples.push_back(example);
    for (const std::int64_t number : finding.candidates) {
      if (number != example) selection.alike[number] = example;
    }
    add_unlisted(finding, example, selection, diagnoser);
  }
  add_unfinished(bundle, selection, diagnoser);
  if (selection.examples.empty() && bundle.last_number() > 0) {
    // For compatibility: users' scripts may replay candidate 1 from the zip of a healthy run.
    selection.add_example(1);
    add_winners(triage, selection);
  }
  add_neighbours(bundle, selection, diagnoser);
  return selection;
}

}  // namespace tvtriage
