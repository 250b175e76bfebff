#include "report/reduction_report.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.h"

namespace tvtriage {
namespace {

std::string about_the_ir(const Reduction& reduction) {
  if (!reduction.malformed.empty()) {
    return fmt::format(
        "It is malformed after {}: {}.",
        reduction.bad_since.empty() ? "the schedule, before any pass" : reduction.bad_since,
        reduction.malformed);
  }
  if (reduction.bad_since.empty())
    return reduction.is_well_formed ? "The schedule leaves it well formed." : "";
  return fmt::format(
      "It first turns bad in {0}: {1} accepts the IR from before that pass, and rejects it from "
      "then on.",
      reduction.bad_since, reduction.pass);
}

}  // namespace

std::vector<std::pair<std::string, std::string>> culprit_rows(const Reduction& reduction) {
  std::vector<std::pair<std::string, std::string>> rows;
  const auto add = [&](const char* label, const std::string& text) {
    if (!text.empty()) rows.emplace_back(label, text);
  };
  if (!reduction.script.empty()) {
    add("Step", reduction.step.empty() ? "None: it fails without any of them."
                : reduction.passes_without_step
                    ? reduction.step + "; the script passes without it."
                    : reduction.step + " is the last one that it needs.");
  }
  add("Pass", reduction.pass);
  add("Source", reduction.source_line);
  add("IR", about_the_ir(reduction));
  if (!reduction.cures.empty())
    add("Cured by", fmt::format("Disabling {}.", fmt::join(reduction.cures, ", or ")));
  if (reduction.is_flaky)
    add("Flaky", "The failure comes and goes, so the script may need several runs.");
  return rows;
}

std::string reduction_text(const Reduction& reduction, Style style) {
  std::string text;
  if (!reduction.script.empty()) {
    text = style.strong(printable_line(reduction.title)) + "\n";
    text +=
        prose_row("Steps", fmt::format("{} of {}{}{}", reduction.steps.size(),
                                       reduction.steps_before, reduction.steps.empty() ? "" : ": ",
                                       fmt::join(reduction.steps, ", ")));
  }
  for (const auto& [label, sentence] : culprit_rows(reduction)) text += prose_row(label, sentence);
  for (const std::string& note : reduction.notes) text += prose_row("Note", note);
  return text;
}

}  // namespace tvtriage
