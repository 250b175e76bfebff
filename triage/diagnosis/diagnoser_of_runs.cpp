// The Diagnoser's rules for failures of a run itself.
#include <fmt/format.h>

#include <algorithm>

#include "bundle/log_lines.h"
#include "bundle/salvage.h"
#include "triage/diagnosis/diagnoser.h"
#include "triage/diagnosis/stall_diagnosis.h"

namespace tvtriage {
namespace {

std::string_view situation_of(const ProcessEnd& ending) {
  if (ending.signal == "SIGKILL") return "killed";
  if (is_crash(ending)) return "crashed";
  return ending.exit_code ? "" : "stopped";
}

// Whether a run of this tuner with no candidates in its bundle really had none.
bool records_candidates(const Tuner* tuner) {
  return tuner == nullptr || member(member(tuner->manifest, "capture"), "records") != false;
}

}  // namespace

RunContext Diagnoser::context_of_run(const Run& run) {
  for (const auto& [id, each] : bundle_.tasks()) {
    if (each.run == run.id) return context_of(each);
  }
  return {.tuner = tuner_of(run), .tuner_is_assumed = false, .source = AdviceSource::kBundle};
}

std::optional<RunSurvey::Entry> Diagnoser::furthest_unfinished(const Run& run) {
  std::optional<RunSurvey::Entry> furthest;
  for (const RunSurvey::Entry& entry : survey_.entries()) {
    if (entry.outcome == Outcome::kUnfinished && entry.step && task(entry.task).run == run.id &&
        (!furthest || entry.step >= furthest->step))
      furthest = entry;
  }
  return furthest;
}

Diagnosis Diagnoser::diagnose(const Stall& stall, const Run& run) {
  const std::string stack = bundle_.read(run.files, stall.stack_file);
  RunContext context = context_of_run(run);
  // A tuner may wait for a device before it has announced a task.
  if (context.tuner_name.empty()) catalogue_.unknown().vocabulary->infer(stack, context);
  Diagnosis diagnosis = diagnose_stall(stall, stack, context, catalogue_);
  cure(diagnosis, run);
  return diagnosis;
}

// Nothing if the command ended well, or if something else accounts for its end.
Diagnoser::Result Diagnoser::diagnose_ending(const Run& run, bool has_errors) {
  const ProcessEnd ending = seen_through_shell(run.ending);
  if (!run.failed() || run.ending_explained) return std::nullopt;
  const RunContext context = context_of_run(run);
  const auto& entries = survey_.entries();
  const auto is_of_run = [&](const RunSurvey::Entry& each) {
    return task(each.task).run == run.id;
  };
  Result result;
  const std::map<std::int64_t, Task> tasks = bundle_.tasks();
  const bool has_tasks = std::any_of(tasks.begin(), tasks.end(),
                                     [&](const auto& each) { return each.second.run == run.id; });
  // A server runs until someone stops it.
  if (!has_tasks && has_logs(run) && (ending.signal == "SIGTERM" || ending.signal == "SIGHUP"))
    return std::nullopt;
  if (is_crash(ending) && (has_tasks || context.tuner != nullptr)) {
    result =
        tvtriage::diagnose({.ending = ending, .process = "tuner", .context = context}, catalogue_);
  } else {
    // Someone who stops a stalled run has not found a second fault.
    const bool was_stalled = !run.stalls.empty() && !run.stalls.back().ended;
    const auto ended_it = [&](const RunSurvey::Entry& each) {
      return each.ended_run && is_of_run(each);
    };
    if (was_stalled ||
        (ending.exit_code && (has_errors || std::any_of(entries.begin(), entries.end(), ended_it))))
      return std::nullopt;
    result = proven(catalogue_, proof::kFailedCommand, ending,
                    {"exit status", "the command " + describe(run.ending)}, context);
    result->lacks_message = true;
    result->situation = situation_of(ending);
    advise(*result, context);
  }
  if (const std::optional<RunSurvey::Entry> entry = furthest_unfinished(run)) {
    result->evidence.push_back(
        {"last step", fmt::format("candidate {} had begun its {} step",
                                  entry->number + number_offset_, name_of(*entry->step))});
  }
  return result;
}

std::vector<Diagnosis> Diagnoser::diagnose(const Run& run) {
  const RunContext context = context_of_run(run);
  std::vector<Diagnosis> failures;
  for (const std::string& name : names_under(run.files, file_name::kErrorFolder)) {
    Diagnosis& failure = failures.emplace_back(tvtriage::diagnose(
        {.error = bundle_.read(run.files, name), .context = context}, catalogue_));
    if (!failure.known()) failure.advice = catalogue_.general_advice("unknown-run-error", context);
    // No error that ends a script is a normal part of a search.
    if (failure.scope == Scope::kExpected && run.failed()) failure.scope = Scope::kCandidate;
  }
  if (Result ending = diagnose_ending(run, !failures.empty()))
    failures.push_back(std::move(*ending));
  for (Diagnosis& failure : failures) cure(failure, run);
  if (!run.stalls.empty() && !run.stalls.back().ended &&
      run.stalls.back().kind != Stall::Kind::kPastLimit)
    failures.insert(failures.begin(), diagnose(run.stalls.back(), run));
  // What ends a run before its first candidate would end every run.
  for (Diagnosis& failure : failures) {
    if (bundle_.last_number() == 0 && records_candidates(context.tuner))
      failure.scope = Scope::kSetup;
  }
  for (const std::string& gap : run.gaps) {
    const bool is_damage = gap.starts_with(kLostToDamage);
    if (!is_damage && !is_loss_of_events(gap)) continue;
    Diagnosis& loss = failures.emplace_back(
        proven(catalogue_, proof::kLostRecords, Json::object(),
               {"bundle", is_damage ? gap : "Not recorded: " + gap}, context));
    loss.lacks_message = true;
    loss.situation = is_damage ? "" : "not-written";
    advise(loss, context);
  }
  return failures;
}

}  // namespace tvtriage
