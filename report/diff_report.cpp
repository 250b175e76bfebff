#include "report/diff_report.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/edits.h"
#include "base/text.h"

namespace tvtriage {
namespace {

constexpr std::size_t kMaxLines = 20000;
constexpr std::string_view kColumns = "  {:<30} {:>14} {:>14}";

std::string outcome_text(const Comparison::Side& side) {
  const Candidate& candidate = side.candidate;
  if (side.diagnosis) return "failed: " + side.diagnosis->cause->id;
  return candidate.outcome == Outcome::kPassed
             ? "passed in " + duration(mean(candidate.run_seconds))
             : "is unfinished";
}

// As `diff -u` writes it. Nothing if a text is too long.
std::optional<std::string> unified_diff(const Comparison& comparison) {
  const std::vector<std::string_view> first = split_lines(comparison.first.text);
  const std::vector<std::string_view> second = split_lines(comparison.second.text);
  if (std::max(first.size(), second.size()) > kMaxLines) return std::nullopt;
  if (first == second) return "";
  return fmt::format("--- {1}/{0}\n+++ {2}/{0}\n{3}", comparison.file,
                     comparison.first.candidate.number, comparison.second.candidate.number,
                     unified_hunks(first, second));
}

std::string source_text(const Comparison& comparison, Style style) {
  if (comparison.file.empty()) return "The bundle does not have the source of both.\n";
  const std::optional<std::string> diff = unified_diff(comparison);
  if (!diff)
    return fmt::format("Their source is over the limit of {} lines; `show --source` prints it.\n",
                       kMaxLines);
  if (diff->empty())
    return printable_line(fmt::format("{} is the same in both.", comparison.file)) + "\n";
  std::string text;
  for (const std::string_view line : split_lines(*diff)) {
    const bool is_change = line.starts_with('-') || line.starts_with('+');
    const char* colour = line.starts_with('-') ? "31" : "32";
    text += (is_change ? style.paint(colour, line) : printable(line)) + "\n";
  }
  return text;
}

Json value_json(const Json& value) {
  return value.is_number() ? number_json(value.get<double>()) : value;
}

std::string value_text(const Json& value) {
  if (value.is_null()) return number_text(std::nullopt);
  return value.is_number() ? number_text(value.get<double>())
                           : printable_line(clip(plain_text(value), 60));
}

std::string table(std::string_view title, const std::vector<Contrast>& contrasts,
                  const Comparison& comparison, Style style) {
  if (contrasts.empty()) return "";
  std::string text =
      "\n" +
      style.strong(fmt::format("{:<32} {:>14} {:>14}", title, comparison.first.candidate.number,
                               comparison.second.candidate.number)) +
      "\n";
  for (const Contrast& contrast : contrasts) {
    text += fmt::format(kColumns, printable_line(contrast.label), value_text(contrast.first),
                        value_text(contrast.second)) +
            "\n";
  }
  return text;
}

Json contrasts_json(const std::vector<Contrast>& contrasts) {
  Json all = Json::array();
  for (const Contrast& contrast : contrasts) {
    all.push_back({{"name", contrast.name},
                   {"label", contrast.label},
                   {"values", {value_json(contrast.first), value_json(contrast.second)}},
                   {"differs", contrast.first != contrast.second}});
  }
  return all;
}

}  // namespace

std::string diff_text_without_source(const Comparison& comparison, Style style) {
  std::string text;
  for (const Comparison::Side* side : {&comparison.first, &comparison.second}) {
    text +=
        style.strong(fmt::format("Candidate {} {}", side->candidate.number, outcome_text(*side))) +
        "\n";
  }
  if (comparison.first.candidate.task != comparison.second.candidate.task)
    text += "They are of different tasks.\n";
  std::vector<Contrast> decisions = comparison.decisions;
  const std::size_t same =
      std::erase_if(decisions, [](const Contrast& each) { return each.first == each.second; });
  text += table("Decisions", decisions, comparison, style);
  if (same > 0)
    text += fmt::format("  {} alike\n", counted(static_cast<std::int64_t>(same),
                                                decisions.empty() ? "decision" : "other"));
  return text + table("Resources", comparison.resources, comparison, style);
}

std::string diff_text(const Comparison& comparison, Style style) {
  return diff_text_without_source(comparison, style) + "\n" + source_text(comparison, style);
}

Json diff_json(const Comparison& comparison) {
  Json report = new_report();
  for (const Comparison::Side* side : {&comparison.first, &comparison.second}) {
    report["candidates"].push_back(
        {{"number", side->candidate.number},
         {"task", side->candidate.task},
         {"outcome", name_of(side->candidate.outcome)},
         {"cause", side->diagnosis ? Json(side->diagnosis->cause->id) : Json()}});
  }
  report["decisions"] = contrasts_json(comparison.decisions);
  report["resources"] = contrasts_json(comparison.resources);
  const std::optional<std::string> diff =
      comparison.file.empty() ? std::nullopt : unified_diff(comparison);
  report["source"] = diff ? Json{{"file", comparison.file}, {"diff", *diff}} : Json();
  return report;
}

}  // namespace tvtriage
