#include "report/cause_report.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.h"
#include "report/markdown.h"
#include "triage/matching/facts.h"

namespace tvtriage {
namespace {

constexpr std::size_t kExamplesShown = 6;

std::string usual_advice(const Signature& cause) {
  // Someone who has added a tuner is asking about that one.
  const Tuner& last = tuners().back();
  const Tuner& tuner = last.is_builtin ? default_tuner() : last;
  const RunContext context{.tuner = &tuner,
                           .tuner_name = tuner.names.empty() ? "" : tuner.names.front(),
                           .source = AdviceSource::kBundle};
  return cause.vocabulary->write(cause.advice_for("", context), {}, context);
}

std::vector<std::string> fact_names(const Signature& cause) {
  std::vector<std::string> names;
  for (const auto& [name, type] : cause.fact_types) names.push_back(name);
  return names;
}

std::vector<std::string> first_examples(const Signature& cause) {
  std::vector<std::string> texts;
  for (const Pattern& pattern : cause.patterns) {
    if (!pattern.examples.empty()) texts.push_back(pattern.examples.front().text);
  }
  return texts;
}

}  // namespace

std::string cause_list_text(const std::vector<Signature>& causes) {
  std::string text;
  for (const Signature& cause : causes)
    text += fmt::format("{:<23} {}\n", cause.id, printable_line(cause.title));
  return text;
}

std::string cause_text(const Signature& cause, Style style) {
  std::string text = style.strong(fmt::format("{}: {}", cause.id, cause.title)) + "\n";
  text += paragraph(cause.explanation, 2);
  text += prose_row("Next", usual_advice(cause));
  text += row("Scope",
              fmt::format("{}{}", name_of(cause.scope),
                          cause.symptom ? "; a symptom, which yields to any cause behind it" : ""));
  text += prose_row("Can explain", fmt::format("{}", fmt::join(cause.explains, ", ")));
  text += prose_row("Facts", fmt::format("{}", fmt::join(fact_names(cause), ", ")));
  const std::vector<std::string> examples = first_examples(cause);
  for (std::size_t i = 0; i < std::min(examples.size(), kExamplesShown); ++i) {
    text += row(i == 0 ? "Examples" : "", clip(examples[i], 200));
  }
  return text;
}

std::string causes_markdown(const std::vector<const Signature*>& causes) {
  std::string text =
      "# Causes\n\n`tvtriage explain --format markdown` generates this page from the "
      "[signatures](extending.md#writing-a-signature).\n\n| Cause | Scope | Meaning "
      "|\n|---|---|---|\n";
  for (const Signature* cause : causes) {
    text += fmt::format("| [{0}](#{0}) | {1}{2} | {3} |\n", cause->id, name_of(cause->scope),
                        cause->symptom ? ", a symptom" : "", markdown::escaped(cause->title));
  }
  for (const Signature* cause : causes) {
    text += fmt::format("\n## {}\n\n{}\n\n**Next:** {}\n", cause->id,
                        markdown::with_code(cause->explanation),
                        markdown::with_code(usual_advice(*cause)));
    const std::vector<std::string> examples = first_examples(*cause);
    if (!examples.empty())
      text += fmt::format("\n**Looks like:** {}\n", markdown::code(clip(examples[0], 200)));
  }
  return text;
}

Json cause_json(const Signature& cause) {
  Json json;
  json["id"] = cause.id;
  json["title"] = cause.title;
  json["scope"] = name_of(cause.scope);
  json["symptom"] = cause.symptom;
  json["explains"] = cause.explains;
  json["explanation"] = cause.explanation;
  json["advice"] = usual_advice(cause);
  json["facts"] = fact_names(cause);
  json["examples"] = first_examples(cause);
  return json;
}

}  // namespace tvtriage
