// `replay --fix`.
#include <unistd.h>

#include "bundle/seal.h"
#include "cli/bundles.h"
#include "cli/replay_setup.h"
#include "cli/terminal.h"
#include "replay/fix_trial.h"
#include "report/findings_report.h"
#include "report/replay_report.h"
#include "triage/diagnosis/bundle_triage.h"

namespace tvtriage::cli {
namespace {

bool has_prospect(const Diagnosis& diagnosis) {
  return diagnosis.fix || diagnosis.fix_subject.awaits_survey;
}

// The failure of each candidate that was named. One that did not fail may have been held up by a
// fault of its run.
std::vector<Diagnosis> failures_of(const std::vector<std::int64_t>& numbers, const Bundle& bundle,
                                   Diagnoser& diagnoser) {
  std::vector<Diagnosis> failures;
  for (const std::int64_t number : numbers) {
    const Candidate candidate = bundle.candidate(number);
    std::optional<Diagnosis> chosen = diagnoser.diagnose(candidate);
    const auto offer = [&](const std::optional<Diagnosis>& other) {
      if (other && has_prospect(*other) && !(chosen && has_prospect(*chosen))) chosen = other;
    };
    offer(diagnoser.check_target(candidate));
    for (const Run& run : bundle.runs()) {
      if (run.id != diagnoser.task(candidate.task).run || chosen) continue;
      for (const Diagnosis& failure : diagnoser.diagnose(run)) offer(failure);
    }
    if (!chosen) {
      warn(fmt::format("candidate {} has no failure to fix", number));
      return {};
    }
    chosen->fix_subject.task = candidate.task;
    chosen->fix_subject.candidate = number;
    failures.push_back(std::move(*chosen));
  }
  return failures;
}

// One for each distinct fix among the findings.
std::vector<Diagnosis> fixable_findings(const ReplayRequest& request, const Bundle& bundle,
                                        const Catalogue& catalogue, Diagnoser& diagnoser) {
  const Signature* cause = request.cause.empty() ? nullptr : &catalogue.cause(request.cause);
  std::vector<Diagnosis> chosen;
  for (Finding& finding : triage_bundle(bundle, catalogue, diagnoser).findings) {
    Diagnosis& each = finding.diagnosis;
    const auto is_same = [&](const Diagnosis& other) {
      return each.fix && other.fix ? each.fix->changes == other.fix->changes
                                   : !each.fix && !other.fix;
    };
    if (has_prospect(each) && (cause != nullptr ? each.cause == cause : !finding.safe_to_ignore) &&
        std::none_of(chosen.begin(), chosen.end(), is_same))
      chosen.push_back(std::move(each));
  }
  if (chosen.empty())
    warn(fmt::format("no fix is known for {}", cause != nullptr ? cause->id : "any finding"));
  return chosen;
}

bool is_own(const std::vector<Diagnosis>& failures, const Bundle& bundle) {
  const std::optional<Sealer> sealer = Sealer::load();
  return std::all_of(failures.begin(), failures.end(), [&](const Diagnosis& each) {
    const FixSubject& subject = each.fix_subject;
    if (subject.candidate != 0 && has_code(bundle.candidate(subject.candidate)))
      return is_own_capture(bundle, {subject.candidate});
    return subject.task == 0 || (sealer && sealer->is_own(bundle.task(subject.task)));
  });
}

void keep(const FixTrial& trial, const Bundle& bundle, AttemptKeeper& keeper) {
  const FixSubject& subject = trial.diagnosis.fix_subject;
  if (subject.candidate != 0)
    return keeper.keep(bundle.candidate(subject.candidate), trial.replayed);
  for (const Run& run : bundle.runs()) {
    if (subject.task != 0 && run.id == bundle.task(subject.task).run)
      keeper.keep(run, trial.replayed);
  }
}

}  // namespace

int replay_fixes(const ReplayRequest& request, const Catalogue& catalogue) {
  ReplayOptions options = options_of(request);
  const Bundle bundle = open_bundle(request.bundle);
  Diagnoser diagnoser(bundle, catalogue, request.device);
  const std::vector<Diagnosis> failures =
      request.numbers.empty() ? fixable_findings(request, bundle, catalogue, diagnoser)
                              : failures_of(request.numbers, bundle, diagnoser);
  ask_for_trust(request, is_own(failures, bundle), options);

  const Style style = style_of(STDOUT_FILENO);
  const auto show = [&](const std::string& text) {
    if (!request.wants_json()) print(text);
  };
  RecordedRun recorded(bundle, catalogue, request.device);
  AttemptKeeper keeper(request);
  std::vector<Replayed> results;
  std::vector<Finding> treated;
  int status = failures.empty() ? kNotTried : 0;
  for (const Diagnosis& failure : failures) {
    const FixTrial trial = try_fix(failure, options, recorded, [&](const Attempt& attempt) {
      show(step_text(attempt, style));
    });
    keep(trial, bundle, keeper);
    const Attempt& attempt = trial.replayed.deciding();
    show(verdict_text(attempt, style));
    if (!attempt.ran()) warn(not_run_text(attempt));
    if (attempt.ran()) {
      show(fmt::format("\n{}: {}.\n{}", style.strong(trial.diagnosis.cause->id),
                       trial.diagnosis.cause->title, fix_text(*trial.diagnosis.fix)));
    }
    status = std::max(status, !attempt.ran() ? kNotTried : attempt.failure ? kFailed : 0);
    results.push_back(trial.replayed);
    Finding& finding = treated.emplace_back(Finding{trial.diagnosis});
    if (attempt.candidate != 0) finding = {trial.diagnosis, {attempt.candidate}, 1};
  }
  keeper.warn_if_beside();
  if (request.wants_json()) {
    Json report = replay_json(results, catalogue);
    if (results.empty()) report["verdict"] = name_of(Verdict::kNotRun);
    report["findings"] = findings_json(treated);
    print_json(report);
  }
  return status;
}

}  // namespace tvtriage::cli
