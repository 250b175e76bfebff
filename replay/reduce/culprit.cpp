#include "replay/reduce/culprit.h"

#include <re2/re2.h>

#include "base/text.h"

namespace tvtriage {
namespace {

// Without the exception's name, and without the condition of a check that has words of its own.
// Only its first sentence is kept.
std::string gist_of(const Diagnosis& diagnosis) {
  static const RE2 wrappers(R"(^(?:[\w.]*Error: |\w+(?:\.\w+)+: |\w+ error with )+)");
  static const RE2 condition(R"(^Check failed: .*?(?: is false| vs\. .*?\) ?): +(\S))");
  std::string text = diagnosis.evidence.empty() ? "" : diagnosis.evidence.front().text;
  RE2::Replace(&text, wrappers, "");
  RE2::Replace(&text, condition, R"(\1)");
  static const RE2 details(R"(^(.{20,}?)[.:] .*)");
  RE2::Replace(&text, details, R"(\1)");
  return clip(text, 120);
}

}  // namespace

std::optional<std::size_t> blame_step(Trials& trials, const Variant& variant,
                                      Reduction& reduction) {
  if (variant.steps.empty()) return std::nullopt;
  std::size_t blamed = variant.steps.size() - 1;
  for (std::int64_t at = std::ssize(variant.steps) - 1; at >= 0; --at) {
    const std::optional<Variant> without = trials.simpler(0, variant, at, at + 1);
    if (without && without->steps.size() + 1 == variant.steps.size() &&
        !trials.run(*without, false).failure) {
      blamed = at;
      reduction.passes_without_step = true;
      break;
    }
  }
  reduction.step = variant.steps[blamed];
  return blamed;
}

std::vector<Json> blame_passes(Trials& trials, const Variant& variant, const FailureMark& mark,
                               const Catalogue& catalogue, Reduction& reduction) {
  const Json facts = trials.explain(variant);
  reduction.pass = mark.pass;
  reduction.source_line = source_line_in(text_member(facts, "error"));
  if (reduction.source_line.empty()) reduction.source_line = mark.source_line;
  reduction.malformed = clip(text_member(facts, "malformed"), 200);
  reduction.is_well_formed = member(facts, "malformed").is_string() && reduction.malformed.empty();
  reduction.bad_since = text_member(facts, "bad_since");
  std::vector<Json> fixes;
  // A flaky failure would seem to be cured by any of them.
  if (trials.runs_on_device() || reduction.is_flaky) return fixes;
  std::vector<std::string> all;
  for (const Json& each : member(facts, "optional_passes")) all.push_back(text_member(each, "id"));
  if (const TryOutcome bare = trials.run(variant, false, all);
      bare.failure && mark_of(bare, catalogue) == mark)
    return fixes;
  bool has_spoiler = false;
  for (const Json& each : member(facts, "optional_passes")) {
    if (trials.run(variant, false, {text_member(each, "id")}).failure) continue;
    reduction.cures.push_back(text_member(each, "name"));
    // The cost model runs its passes where no setting of the builder reaches.
    if (mark.step == Step::kCostModel) continue;
    // The pass that spoils the IR is the best to go without. After it, a later one changes less.
    const bool spoils = reduction.cures.back() == reduction.bad_since;
    fixes.insert(fixes.begin() + (has_spoiler ? 1 : 0), member(each, "fix"));
    has_spoiler = has_spoiler || spoils;
  }
  return fixes;
}

std::string title_of(const Reduction& reduction, const Diagnosis& diagnosis,
                     const FailureMark& mark) {
  const std::string subject = reduction.step.empty() ? "This workload" : reduction.step;
  const std::string victim = !mark.pass.empty()              ? mark.pass
                             : mark.step == Step::kBuild     ? "the build"
                             : mark.step == Step::kCostModel ? "the cost model"
                                                             : "the kernel";
  if (mark.ending == "time-out") return fmt::format("{} makes {} hang", subject, victim);
  if (!mark.ending.empty())
    return fmt::format("{} makes {} crash: the process {}", subject, victim, mark.ending);
  if (diagnosis.facts.contains("buffer")) {
    return fmt::format("{} makes the kernel {} outside {}", subject,
                       text_member(diagnosis.facts, "access"),
                       text_member(diagnosis.facts, "buffer"));
  }
  if (mark.step == Step::kCheck) return subject + " gives a wrong result";
  return fmt::format("{} makes {} fail: {}", subject, victim, gist_of(diagnosis));
}

}  // namespace tvtriage
