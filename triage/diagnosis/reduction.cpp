#include "triage/diagnosis/reduction.h"

#include <fmt/format.h>
#include <re2/re2.h>

namespace tvtriage {
namespace {

Json known_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

std::vector<std::string> texts_in(const Json& list) {
  std::vector<std::string> texts;
  for (const Json& each : list) texts.push_back(plain_text(each));
  return texts;
}

}  // namespace

void to_json(Json& json, const Reduction& reduction) {
  json = {{"title", reduction.title},
          {"steps", reduction.steps},
          {"steps_before", reduction.steps_before},
          {"culprit",
           {{"step", known_or_null(reduction.step)},
            {"passes_without_step", reduction.passes_without_step},
            {"pass", known_or_null(reduction.pass)},
            {"source_line", known_or_null(reduction.source_line)},
            {"malformed", known_or_null(reduction.malformed)},
            {"well_formed", reduction.is_well_formed},
            {"bad_since", known_or_null(reduction.bad_since)},
            {"cured_without", reduction.cures}}},
          {"flaky", reduction.is_flaky},
          {"finished", reduction.is_finished},
          {"tries", reduction.tries},
          {"seconds_in_tries", reduction.seconds_in_tries},
          {"notes", reduction.notes},
          {"script", reduction.script}};
  if (!reduction.fix.is_null()) json["fix"] = reduction.fix;
}

void from_json(const Json& json, Reduction& reduction) {
  const Json& culprit = member(json, "culprit");
  reduction = {text_member(json, "title"),
               text_member(json, "script"),
               texts_in(member(json, "steps")),
               static_cast<std::int64_t>(number_member(json, "steps_before", 0)),
               text_member(culprit, "step"),
               member(culprit, "passes_without_step") == true,
               text_member(culprit, "pass"),
               text_member(culprit, "source_line"),
               text_member(culprit, "malformed"),
               text_member(culprit, "bad_since"),
               texts_in(member(culprit, "cured_without")),
               member(json, "fix").is_object() ? member(json, "fix") : Json(),
               member(json, "flaky") == true,
               member(json, "finished") == true,
               static_cast<std::int64_t>(number_member(json, "tries", 0)),
               texts_in(member(json, "notes")),
               number_member(json, "seconds_in_tries", 0),
               member(culprit, "well_formed") == true};
}

std::string source_line_in(const std::string& error) {
  static const RE2 frame(R"re(File "(?:[^"\n]*?/)?(src/[\w/-]+\.(?:cc|cpp|h))", line (\d+))re");
  re2::StringPiece rest(error);
  std::string innermost;
  for (std::string file, line; RE2::FindAndConsume(&rest, frame, &file, &line);)
    innermost = fmt::format("{}:{}", file, line);
  return innermost;
}

}  // namespace tvtriage
