#include "triage/matching/advice.h"

#include <algorithm>
#include <tuple>

#include "base/text.h"
#include "bundle/tuner_base.h"
#include "triage/matching/facts.h"

namespace tvtriage {
namespace {

// Terms may use terms. This ends a circle among a user's own.
constexpr int kDeepestTerm = 4;

void add_terms(const std::vector<AdviceCase>& terms, std::string_view advice,  // NOLINT(*recursion)
               const RunContext& context, Json& facts, int depth) {
  for (const std::string& name : facts_named_in(advice)) {
    if (!name.starts_with('@') || facts.contains(name)) continue;
    if (const Json& value = member(context.values, name.substr(1)); !value.is_null()) {
      facts[name] = value;
    } else if (const std::string* term = best_advice(terms, name.substr(1), context);
               term != nullptr && depth < kDeepestTerm) {
      add_terms(terms, *term, context, facts, depth + 1);
      if (!term->empty() && has_all_values(*term, facts)) facts[name] = fill_in(*term, facts);
    }
  }
}

}  // namespace

RunContext context_of(const Task& task, std::optional<Step> step) {
  RunContext context{tuner_of(task),     false, task.tuner,
                     task.target.kind(), step,  AdviceSource::kBundle};
  context.target = dump_json(task.target);
  const Json& tracker = task.settings.tracker();
  if (task.settings.runs_locally()) context.runner = "local";
  if (!tracker.is_null()) context.runner = "remote";
  // They go into commands.
  for (const char* key : {"tracker_host", "tracker_port", "tracker_key"}) {
    if (!member(tracker, key).is_null())
      context.values[key] = shell_quote(clip(plain_text(tracker[key]), 100));
  }
  return context;
}

const std::string* best_advice(const std::vector<AdviceCase>& cases, std::string_view situation,
                               const RunContext& context) {
  const auto allows = [](const auto& list, const auto& value) {
    return list.empty() || std::find(list.begin(), list.end(), value) != list.end();
  };
  const auto count = [](const auto&... lists) { return ((lists.empty() ? 0 : 1) + ...); };
  const auto rank = [&](const AdviceCase& each) {
    return std::tuple(!each.situations.empty(),
                      count(each.tuner_names, each.backends, each.steps, each.platforms,
                            each.runners, each.sources),
                      each.owner != nullptr, each.owner == context.tuner);
  };
  const AdviceCase* best = nullptr;
  for (const AdviceCase& each : cases) {
    const bool fits =
        allows(each.situations, situation) && takes_advice_from(context.tuner, each.owner) &&
        allows(each.tuner_names, context.tuner_name) && allows(each.backends, context.backend) &&
        allows(each.steps, context.step) && allows(each.platforms, context.platform) &&
        allows(each.runners, context.runner) && allows(each.sources, context.source);
    if (fits && (best == nullptr || rank(each) > rank(*best))) best = &each;
  }
  return best == nullptr ? nullptr : &best->text;
}

void AdviceVocabulary::infer(std::string_view text, RunContext& context) const {
  for (const ContextClue& clue : clues) {
    std::string& known = context.*clue.field;
    if (known.empty() && clue.is_in(text)) known = clue.value;
  }
}

std::string AdviceVocabulary::tuner_shown_by(std::string_view text) const {
  for (const ContextClue& clue : clues) {
    if (clue.field == &RunContext::tuner_name && clue.is_in(text)) return clue.value;
  }
  return "";
}

std::string AdviceVocabulary::write(std::string_view advice, Json facts,
                                    const RunContext& context) const {
  if (!facts.is_object()) facts = Json::object();
  add_terms(terms, advice, context, facts, 0);
  const std::string kept = sentences_for_which(
      advice, [&](std::string_view sentence) { return has_all_values(sentence, facts); });
  return fill_in(kept.empty() ? advice : kept, facts);
}

std::string without_useless_commands(std::string_view advice, AdviceSource source) {
  const bool has_bundle = source == AdviceSource::kBundle || source == AdviceSource::kReplay;
  return sentences_for_which(advice, [&](std::string_view sentence) {
    return !(source != AdviceSource::kBundle && contains(sentence, "tvtriage replay")) &&
           !(source == AdviceSource::kDoctor && contains(sentence, "tvtriage ")) &&
           (has_bundle ||
            !(contains(sentence, "tvtriage show") || contains(sentence, "tvtriage attach")));
  });
}

}  // namespace tvtriage
