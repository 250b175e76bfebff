#include "triage/matching/message_diagnoser.h"

#include <algorithm>
#include <tuple>

#include "base/hashing.h"
#include "base/text.h"
#include "bundle/tuner_base.h"
#include "triage/matching/facts.h"
#include "triage/matching/fingerprint.h"
#include "triage/matching/situations.h"

namespace tvtriage {
namespace {

constexpr std::size_t kMaxEvidenceLength = 600;
constexpr std::size_t kFinalLines = 5;
constexpr std::size_t kMostTextForClues = 16384;
constexpr std::string_view kDeviceLog = "device log";

Evidence evidence_of(std::string_view where, std::string_view line) {
  return {std::string(where), clip(line, kMaxEvidenceLength)};
}

bool exceeds_products(const Pattern& pattern, const Json& facts) {
  return std::all_of(pattern.product_over.begin(), pattern.product_over.end(), [&](auto& limit) {
    double product = 1;
    for (const Json& each : member(facts, limit.first))
      product *= each.is_number() ? each.get<double>() : 0;
    return product > limit.second;
  });
}

bool applies_to(const RunContext& context, const Pattern& pattern) {
  return context.admits(pattern.owner) || base_of(context.tuner) == pattern.owner;
}

// Only the whole error can show a tuner around another. Its message may be the inner one's.
void infer_tuner(const AdviceVocabulary& vocabulary, std::string_view error, RunContext& context) {
  if (!context.tuner_is_assumed || !context.tuner_name.empty()) return;
  const std::string shown = vocabulary.tuner_shown_by(error);
  if (tuner_called(shown) != &default_tuner()) context.tuner_name = shown;
}

bool raises(std::string_view source) {
  return source.starts_with("raise ") || contains(source, "CHECK") ||
         contains(source, "LOG(FATAL)") || contains(source, "_THROW(");
}

}  // namespace

Evidence MessageDiagnoser::Clue::evidence() const {
  const std::size_t start = start_of_match(pattern->regex, line);
  if (start < kMaxEvidenceLength / 2) return evidence_of(where, line);
  // Drop the start of a long line, so that clipping keeps the matched text.
  const std::size_t space = line.find(' ', start - kMaxEvidenceLength / 6);
  return evidence_of(where, "..." + std::string(line.substr(std::min(space, start))));
}

Json MessageDiagnoser::Clue::facts() const {
  Json found = pattern->facts;
  capture_facts(*signature, pattern->regex, line, found);
  if (pattern->context) capture_facts(*signature, pattern->context, context, found);
  return found;
}

void MessageDiagnoser::find_clues(const Lines& lines, std::string_view context,
                                  std::string_view where) {
  hits_.clear();
  for (const std::string_view line : lines) {
    const std::size_t before = hits_.size();
    catalogue_->match(line, hits_);
    const auto fresh = hits_.begin() + static_cast<std::ptrdiff_t>(before);
    const bool harmless =
        std::any_of(fresh, hits_.end(), [](const Hit& hit) { return hit.pattern->harmless; });
    // Keep only the first line that each pattern matches: a linker can repeat itself thousands of
    // times.
    const auto is_useless = [&](const Hit& hit) {
      return harmless || std::any_of(hits_.begin(), fresh, [&](const Hit& earlier) {
               return earlier.pattern == hit.pattern;
             });
    };
    hits_.erase(std::remove_if(fresh, hits_.end(), is_useless), hits_.end());
  }
  for (const Hit& hit : hits_) {
    const Pattern& pattern = *hit.pattern;
    const auto& steps = pattern.steps;
    if (!steps.empty() && std::find(steps.begin(), steps.end(), step_) == steps.end()) continue;
    if (context_ != nullptr && !applies_to(*context_, pattern)) continue;
    if (pattern.context && !pattern.context.found_in(context)) continue;
    if (pattern.unless_context && pattern.unless_context.found_in(context)) continue;
    const Clue clue{hit, where, context, pattern.confidence};
    if (!pattern.product_over.empty() && !exceeds_products(pattern, clue.facts())) continue;
    if (!hit.signature->is_unknown()) {
      clues_.push_back(clue);
    } else if (!unknown_clue_) {
      unknown_clue_ = clue;
    }
  }
}

void MessageDiagnoser::weaken_from(std::size_t first) {
  for (Clue& clue : std::span(clues_).subspan(first)) {
    clue.confidence = std::max(clue.confidence, Confidence::kLikely);
  }
}

void MessageDiagnoser::add_later_exceptions(std::string_view rest) {
  while (clues_.empty() && !rest.empty()) {
    parse_exception(take_exception(rest), other_);
    find_clues(other_.messages, other_.text, "error");
    std::erase_if(clues_, [](const Clue& clue) { return clue.signature->symptom; });
    weaken_from(0);
  }
}

// Output often has harmless errors, so use only its last few lines, and only if they explain the
// symptom.
void MessageDiagnoser::add_final_output(std::string_view output, const Signature& symptom) {
  parse_exception(output, other_);
  const Lines& lines = other_.messages;
  for (std::size_t back = 0; back < std::min(lines.size(), kFinalLines); ++back) {
    const std::size_t first = clues_.size();
    find_clues({lines[lines.size() - 1 - back]}, output, "output");
    const auto is_unrelated = [&](const Clue& clue) {
      return !clue.signature->can_explain(symptom);
    };
    clues_.erase(std::remove_if(clues_.begin() + static_cast<std::ptrdiff_t>(first), clues_.end(),
                                is_unrelated),
                 clues_.end());
    if (back > 0) weaken_from(first);
  }
}

// The log can confirm the cause that the failure's own message names, or explain a symptom. It
// cannot replace a cause.
void MessageDiagnoser::add_device_log(std::string_view log) {
  const Clue* own = best_clue([](const Clue&) { return true; });
  const Signature* seen = own == nullptr || own->pattern->generic ? nullptr : own->signature;
  // A server that dies may leave its client waiting.
  const bool may_be_silence = seen != nullptr && seen->has(Trait::kNoAnswer);
  const std::size_t first = clues_.size();
  const std::optional<Clue> unknown_clue = unknown_clue_;
  parse_exception(log, other_);
  find_clues(other_.messages, log, kDeviceLog);
  unknown_clue_ = unknown_clue;
  const auto is_unrelated = [&](const Clue& clue) {
    const Signature& cause = *clue.signature;
    if (clue.pattern->generic || clue.pattern->transient) return true;
    // A time-out or crash in the log may only be the result of the error that was already reported.
    const bool is_aftermath =
        cause.symptom && !cause.has(Trait::kCompilerCrash) && !first_.messages.empty();
    if (seen == nullptr) return clue.pattern->scope == Scope::kExpected || is_aftermath;
    return &cause != seen && !cause.can_explain(*seen) &&
           !(may_be_silence && cause.can_explain(Trait::kLostSession));
  };
  clues_.erase(std::remove_if(clues_.begin() + static_cast<std::ptrdiff_t>(first), clues_.end(),
                              is_unrelated),
               clues_.end());
  weaken_from(first);
}

// Ranks specific before generic and causes before symptoms, then prefers the user's signatures,
// higher confidence and the earlier clue.
template <typename Wanted>
const MessageDiagnoser::Clue* MessageDiagnoser::best_clue(Wanted wanted) const {
  const auto rank = [&](const Clue& clue) {
    const bool explained = clue.signature->symptom &&
                           std::any_of(clues_.begin(), clues_.end(), [&](const Clue& other) {
                             return wanted(other) && other.signature->can_explain(*clue.signature);
                           });
    return std::tuple(clue.pattern->generic, clue.signature->symptom, explained,
                      !clue.signature->is_own, clue.confidence);
  };
  const Clue* best = nullptr;
  for (const Clue& clue : clues_) {
    if (wanted(clue) && (best == nullptr || rank(clue) < rank(*best))) best = &clue;
  }
  return best;
}

const MessageDiagnoser::Clue& MessageDiagnoser::deciding_clue() const {
  return *best_clue([](const Clue&) { return true; });
}

// Another line of the same cause may hold the figures that the deciding one lacks.
const MessageDiagnoser::Clue& MessageDiagnoser::clue_with_facts(const Clue& best) const {
  const auto is_sibling = [&](const Clue& clue) {
    return &clue != &best && clue.signature == best.signature;
  };
  if (std::none_of(clues_.begin(), clues_.end(), is_sibling) || !best.facts().empty()) return best;
  for (const Clue& clue : clues_) {
    if (is_sibling(clue) && !clue.facts().empty()) return clue;
  }
  return best;
}

std::uint64_t MessageDiagnoser::variant_of(const Clue& best) const {
  if (best.signature->distinct_by.empty()) return 0;
  const Clue& clue = clue_with_facts(best);
  std::string spelled;
  return variant_from(
      best.signature->distinct_by, [&](const std::string& fact) -> std::string_view {
        // Two short cuts that avoid building all the facts as JSON.
        if (const Json& constant = member(clue.pattern->facts, fact); !constant.is_null()) {
          return spelled = plain_text(constant);
        }
        if (best.signature->fact_types.at(fact) == FactType::kString && !clue.pattern->context &&
            best.signature->lookups.empty()) {
          return captured_text(clue.pattern->regex, clue.line, clue.from, fact);
        }
        Json facts = clue.facts();
        add_looked_up_facts(*best.signature, facts);
        return spelled = plain_text(member(facts, fact));
      });
}

bool MessageDiagnoser::is_cut_off() const {
  const std::string_view message = innermost_message(first_.messages);
  if (first_.elided && !names_exception(message)) return true;
  return !first_.last_frame.empty() && message.empty();
}

void MessageDiagnoser::match(const FailureText& failure) {
  step_ = failure.step;
  context_ = failure.context;
  clues_.clear();
  unknown_clue_.reset();
  if (!failure.ending.empty()) find_clues({failure.ending}, failure.ending, "exit status");
  std::string_view rest = failure.error;
  parse_exception(take_exception(rest), first_);
  find_clues(first_.messages, first_.text, "error");
  add_later_exceptions(rest);
  if (clues_.empty() && raises(first_.last_source) && is_cut_off()) {
    // The line that raised the error often spells out its message.
    find_clues({first_.last_source}, first_.text, "error");
    weaken_from(0);
  }
  if (!failure.device_log.empty()) add_device_log(failure.device_log);
  if (clues_.empty()) {
    message_ = innermost_message(first_.messages);
    if (message_.empty()) message_ = failure.ending;
    if (first_.elided && is_cut_off()) message_ = {};  // what follows "..." starts anywhere
    kind_ = {.cause = &catalogue_->unknown(), .variant = fingerprint(message_, first_.origin())};
    return;
  }
  if (const Signature& seen = *deciding_clue().signature; seen.symptom && !failure.output.empty()) {
    add_final_output(failure.output, seen);
  } else if (deciding_clue().pattern->situation == kReasonInOutput) {
    parse_exception(failure.output, other_);
    find_clues(other_.messages, failure.output, "output");
  }
  const Clue& best = deciding_clue();
  kind_ = {best.signature, best.pattern->scope, variant_of(best), best.pattern->generic,
           best.pattern->facts.contains("sticky")};
}

std::uint64_t MessageDiagnoser::match_hash() const {
  std::uint64_t hash = kind_.variant;
  for (const Clue& clue : clues_)
    hash = combined_hash(hash, clue.pattern, static_cast<int>(clue.confidence));
  return hash;
}

void MessageDiagnoser::add_advice(Diagnosis& diagnosis, const Pattern* pattern) const {
  diagnosis.pattern = pattern;
  if (pattern != nullptr) diagnosis.situation = pattern->situation;
  RunContext context = context_ != nullptr ? *context_ : RunContext();
  context.step = step_;
  infer_tuner(*diagnosis.cause->vocabulary, first_.text.substr(0, kMostTextForClues), context);
  if (diagnosis.known()) {
    // Most trusted first. A build takes place on the host, whatever the target is for.
    const std::string_view target = step_ == Step::kBuild ? std::string_view() : context.target;
    for (const std::string_view text :
         {target, deciding_clue().line, first_.text.substr(0, kMostTextForClues)}) {
      if (!text.empty()) diagnosis.cause->vocabulary->infer(text, context);
    }
  }
  advise(diagnosis, std::move(context));
}

Diagnosis MessageDiagnoser::explain_unknown() const {
  Diagnosis diagnosis{kind_, nullptr, Confidence::kPossible, is_cut_off()};
  if (unknown_clue_) diagnosis.facts = unknown_clue_->facts();
  add_advice(diagnosis, unknown_clue_ ? unknown_clue_->pattern : nullptr);
  diagnosis.facts["fingerprint"] = fingerprint_text(kind_.variant);
  const std::string_view last_message = first_.messages.empty() ? "" : first_.messages.back();
  for (const std::string_view line : {message_, first_.last_frame, last_message}) {
    if (diagnosis.evidence.empty() && !line.empty()) {
      diagnosis.evidence.push_back(evidence_of("error", line));
    }
  }
  return diagnosis;
}

Diagnosis MessageDiagnoser::explain() const {
  if (clues_.empty()) return explain_unknown();
  const Clue& best = deciding_clue();
  const Clue& with_facts = clue_with_facts(best);
  Diagnosis diagnosis{kind_,
                      nullptr,
                      best.confidence,
                      (kind_.generic || best.line == first_.last_source) && is_cut_off(),
                      with_facts.facts(),
                      {best.evidence()}};
  if (with_facts.line != best.line) diagnosis.evidence.push_back(with_facts.evidence());
  const Clue* symptom = best_clue([&](const Clue& clue) {
    return clue.signature->symptom && clue.signature != best.signature;
  });
  if (symptom != nullptr) {
    diagnosis.symptom = symptom->signature;
    if (symptom->line != best.line) diagnosis.evidence.push_back(symptom->evidence());
  }
  const Clue* logged = best_clue([&](const Clue& clue) {
    return clue.where == kDeviceLog && clue.signature == best.signature;
  });
  if (logged != nullptr && best.where != kDeviceLog && logged != &with_facts)
    diagnosis.evidence.push_back(logged->evidence());
  add_looked_up_facts(*best.signature, diagnosis.facts);
  add_advice(diagnosis, best.pattern);
  return diagnosis;
}

}  // namespace tvtriage
