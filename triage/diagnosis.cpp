#include "triage/diagnosis.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "base/text.h"
#include "triage/error_text.h"
#include "triage/facts.h"
#include "triage/fingerprint.h"

namespace tvtriage {
namespace {

constexpr std::size_t kMaxEvidenceLength = 600;
constexpr std::size_t kLastWords = 5;

struct Clue {
  Hit hit;
  std::string_view where;
  Confidence confidence;

  const Signature& cause() const { return *hit.signature; }
  Evidence evidence() const { return {std::string(where), clip(hit.line, kMaxEvidenceLength)}; }
};
using Clues = std::vector<Clue>;

bool applies(Hit& hit, const Lines& lines, std::optional<Step> step) {
  const Pattern& pattern = *hit.pattern;
  if (!pattern.steps.empty() && std::count(pattern.steps.begin(), pattern.steps.end(), step) == 0) {
    return false;
  }
  return !pattern.context || std::any_of(lines.begin(), lines.end(), [&](std::string_view line) {
    return capture_facts(*hit.signature, *pattern.context, line, hit.facts);
  });
}

Clues find_clues(const Catalogue& catalogue, const Lines& lines, std::optional<Step> step,
                 std::string_view where) {
  std::vector<Hit> hits;
  for (const std::string_view line : lines) catalogue.match(line, hits);
  Clues clues;
  std::vector<const Pattern*> seen;
  for (Hit& hit : hits) {
    // Only a pattern's first line counts: a linker can repeat itself thousands of times.
    if (std::count(seen.begin(), seen.end(), hit.pattern) != 0) continue;
    seen.push_back(hit.pattern);
    const Confidence confidence = hit.pattern->confidence;
    if (applies(hit, lines, step)) clues.push_back({std::move(hit), where, confidence});
  }
  return clues;
}

void weaken(Clue& clue) { clue.confidence = std::max(clue.confidence, Confidence::kLikely); }

// Specific before generic, causes before symptoms, then the surest, then the earliest.
const Clue* best_of(const Clues& clues) {
  const auto rank = [&](const Clue& clue) {
    const bool explained = std::any_of(clues.begin(), clues.end(), [&](const Clue& other) {
      return other.cause().can_explain(clue.cause().id);
    });
    return std::tuple(clue.hit.pattern->generic, clue.cause().symptom, explained, clue.confidence);
  };
  const auto best = std::min_element(
      clues.begin(), clues.end(), [&](const Clue& a, const Clue& b) { return rank(a) < rank(b); });
  return best == clues.end() ? nullptr : &*best;
}

// Processes print harmless things too, so output counts only just before a symptom it explains.
void add_last_words(const Catalogue& catalogue, const Failure& failure, const Signature& symptom,
                    Clues& clues) {
  Lines lines = message_lines(failure.output);
  if (lines.size() > kLastWords) lines.erase(lines.begin(), lines.end() - kLastWords);
  Clues found = find_clues(catalogue, lines, failure.step, "output");
  std::reverse(found.begin(), found.end());
  for (Clue& clue : found) {
    if (!clue.cause().can_explain(symptom.id)) continue;
    if (clue.hit.line.data() != lines.back().data()) weaken(clue);
    clues.push_back(std::move(clue));
  }
}

Diagnosis conclude(const Clues& clues, const Clue& best) {
  Diagnosis diagnosis{.cause = &best.cause(),
                      .scope = best.hit.pattern->scope,
                      .confidence = best.confidence,
                      .facts = best.hit.facts,
                      .evidence = {best.evidence()}};
  Clues symptoms;
  for (const Clue& clue : clues) {
    if (&clue.cause() != &best.cause()) {
      if (clue.cause().symptom) symptoms.push_back(clue);
    } else if (&clue != &best && best.hit.facts.empty() && diagnosis.facts.empty() &&
               !clue.hit.facts.empty()) {
      diagnosis.facts = clue.hit.facts;
      diagnosis.evidence.push_back(clue.evidence());
    }
  }
  if (const Clue* symptom = best_of(symptoms)) {
    diagnosis.symptom = &symptom->cause();
    if (symptom->hit.line != best.hit.line) diagnosis.evidence.push_back(symptom->evidence());
  }
  add_looked_up_facts(best.cause(), diagnosis.facts);
  diagnosis.advice = fill_in(best.hit.pattern->advice, diagnosis.facts);
  return diagnosis;
}

Diagnosis unknown(const Catalogue& catalogue, std::string_view message) {
  const Signature& cause = catalogue.cause(kUnknownCause);
  Diagnosis diagnosis{.cause = &cause, .confidence = Confidence::kPossible, .advice = cause.advice};
  diagnosis.facts["fingerprint"] = fingerprint(message);
  if (!message.empty()) diagnosis.evidence = {{"error", clip(message, kMaxEvidenceLength)}};
  return diagnosis;
}

}  // namespace

Diagnosis diagnose(const Failure& failure, const Catalogue& catalogue) {
  // How the process ended is put into words, so that signatures decide on it as on any message.
  const std::string ending =
      failure.ending.known() ? fmt::format("the {} {}", failure.process, describe(failure.ending))
                             : "";
  Clues clues = find_clues(catalogue, {ending}, failure.step, "exit status");
  const std::vector<Lines> chain = exception_chain(failure.error);
  for (Clue& clue : find_clues(catalogue, chain.front(), failure.step, "error")) {
    clues.push_back(std::move(clue));
  }
  for (auto later = chain.begin() + 1; clues.empty() && later != chain.end(); ++later) {
    clues = find_clues(catalogue, *later, failure.step, "error");
    std::erase_if(clues, [](const Clue& clue) { return clue.cause().symptom; });
    std::for_each(clues.begin(), clues.end(), weaken);
  }
  if (clues.empty()) {
    const std::string_view message = innermost_message(chain.front());
    return unknown(catalogue, message.empty() ? ending : message);
  }
  if (const Signature& seen = best_of(clues)->cause(); seen.symptom) {
    add_last_words(catalogue, failure, seen, clues);
  }
  return conclude(clues, *best_of(clues));
}

}  // namespace tvtriage
