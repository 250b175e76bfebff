// The Diagnoser's rules for what may be a bug in the tuner's compiler.
#include "base/text.h"
#include "triage/diagnosis/diagnoser.h"
#include "triage/diagnosis/saved_replays.h"
#include "triage/matching/fix_rules.h"

namespace tvtriage {

void Diagnoser::find_place_in_compiler(const Candidate& candidate, Result& result) {
  if (!result || candidate.step != Step::kBuild || result->scope != Scope::kCandidate) return;
  const std::string error = bundle_.read(candidate.files, file_name::kError);
  // The pass, and then its message: the script may have caught that error and failed otherwise.
  const std::string noted = bundle_.read(candidate.files, file_name::kFailedPass);
  const std::vector<std::string_view> lines = split_lines(noted);
  if (!lines.empty() && (lines.size() == 1 || contains(error, lines[1])))
    result->facts["pass"] = clip(lines[0], 100);
  if (const std::string line = source_line_in(error); !line.empty())
    result->facts["source_line"] = line;
}

void Diagnoser::use_reduction(const Candidate& candidate, Result& result) {
  if (!result) return;
  for (const std::vector<Attempt>& attempts : saved_replays(bundle_, candidate)) {
    if (const std::optional<Reduction>& reduction = attempts.front().reduction) {
      add_reduction(*result, *reduction, candidate);
      return;
    }
  }
}

void Diagnoser::add_reduction(Diagnosis& diagnosis, const Reduction& reduction,
                              const Candidate& candidate) {
  diagnosis.reduction = std::make_shared<const Reduction>(reduction);
  if (!reduction.pass.empty()) diagnosis.facts["pass"] = reduction.pass;
  const Task& its_task = task(candidate.task);
  const RunContext context = context_of(its_task, candidate.step);
  const auto* rules = context.tuner != nullptr ? code_of<FixRules>(*context.tuner) : nullptr;
  diagnosis.advice =
      catalogue_.general_advice("reduced", context, {{"candidate", candidate.number}});
  if (reduction.fix.is_null() || rules == nullptr) return;
  const FixInputs inputs{its_task, setup_.environment(its_task.run), candidate.device};
  diagnosis.fix = Fix{.changes = reduction.fix,
                      .lines = rules->lines_for(reduction.fix, inputs, context),
                      .needs_check = true,
                      .verified = tried_fixes_.worked(its_task.run, reduction.fix)};
  diagnosis.fix_subject = {candidate.task, candidate.number};
  diagnosis.advice += " " + catalogue_.general_advice("pass-disabled", context);
}

void Diagnoser::suggest_reducing(const Candidate& candidate, Result& result) {
  if (!result || result->reduction || result->fix || result->scope != Scope::kCandidate) return;
  const bool is_in_compiler = result->facts.contains("pass") ||
                              result->facts.contains("source_line") ||
                              candidate.step == Step::kCostModel;
  const bool is_in_kernel = result->cause->has(Trait::kKernelFault) && !result->sticky;
  const std::string* words =
      best_advice(result->cause->vocabulary->terms, "reduce", result->context);
  if (words == nullptr || (!is_in_compiler && !is_in_kernel)) return;
  result->advice += " " + result->cause->vocabulary->write(
                              *words, {{"candidate", candidate.number}}, result->context);
}

}  // namespace tvtriage
