#include "report/replay_report.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "report/findings_report.h"
#include "report/recurrence_report.h"

namespace tvtriage {
namespace {

constexpr std::size_t kMostLogLines = 40;

std::string verdict_detail(const Attempt& attempt) {
  if (!attempt.ran()) return attempt.reason;
  const std::string before =
      attempt.recorded
          ? (attempt.recorded->known() ? "the run recorded " + attempt.recorded->cause->id
                                       : "the run recorded an error whose cause is unknown")
          : "the run recorded no failure";
  if (attempt.diagnosis) {
    const std::string cause = attempt.diagnosis->known() ? attempt.diagnosis->cause->id
                                                         : "an error whose cause is unknown";
    if (attempt.verdict == Verdict::kReproduced && !attempt.recorded)
      return cause + "; it did not finish in the run either";
    const bool same = attempt.verdict == Verdict::kReproduced &&
                      attempt.diagnosis->cause == attempt.recorded->cause;
    return same ? cause : fmt::format("{}; {}", cause, before);
  }
  std::string time = attempt.run_seconds.empty() ? "it was built without error, and not run"
                                                 : duration(mean(attempt.run_seconds)) + " per run";
  if (attempt.recorded) return fmt::format("{}; {}", time, before);
  if (attempt.recorded_seconds.empty()) return time;
  return fmt::format("{}; the run recorded {}", time, duration(mean(attempt.recorded_seconds)));
}

std::string verdict_words(const Attempt& attempt, Style style) {
  const std::string_view verdict = name_of(attempt.verdict);
  return fmt::format("{}: {}",
                     attempt.verdict == Verdict::kPassed ? style.good(verdict) : style.bad(verdict),
                     printable_line(verdict_detail(attempt)));
}

std::string figures_text(const KernelFigures& figures) {
  std::vector<std::string> parts;
  const auto add = [&](const Amount& amount, const Amount& limit, std::string_view unit) {
    if (!amount) return;
    const std::string of = limit && *limit > 0 ? " of " + with_commas(*limit) : "";
    parts.push_back(fmt::format("{}{} {}", with_commas(*amount), of, unit));
  };
  add(figures.shared_bytes, figures.max_shared_bytes, "bytes of shared memory");
  add(figures.threads, figures.max_threads, "threads");
  add(figures.registers, {}, "registers");
  add(figures.private_bytes, {}, "private bytes");
  return fmt::format("{}: {}", figures.name, fmt::join(parts, ", "));
}

std::string driver_text(const Attempt& attempt) {
  std::string text;
  const std::vector<std::string_view> lines = split_lines(trim(attempt.build_log));
  for (std::size_t index = 0; index < std::min(lines.size(), kMostLogLines); ++index)
    text += row(index == 0 ? "Build log" : "", clip(lines[index], 300));
  if (lines.size() > kMostLogLines) text += row("", "(--format json has the rest)");
  for (const KernelFigures& figures : attempt.kernels) text += row("Kernel", figures_text(figures));
  return text;
}

// Only the keys that differ, since a whole target is long.
std::string change_of_target(const Json& before, const Json& after) {
  std::vector<std::string> parts;
  Json both = before;
  both.update(after);
  const auto shown = [](const Json& target, const std::string& key) {
    const std::string text = member(target, key).is_null() ? "" : plain_text(member(target, key));
    return text.empty() ? "not set" : clip(text, 80);
  };
  for (const auto& each : both.items()) {
    const std::string then = shown(before, each.key());
    const std::string now = shown(after, each.key());
    if (then != now) parts.push_back(fmt::format("{} was {}, now {}", each.key(), then, now));
  }
  return fmt::format("target: {}", fmt::join(parts, "; "));
}

std::string change_text(const Difference& difference) {
  const auto object_in = [](const std::string& text) { return Json::parse(text, nullptr, false); };
  const Json before = object_in(difference.recorded);
  const Json after = object_in(difference.now);
  if (before.is_object() && after.is_object()) return change_of_target(before, after);
  return fmt::format("{}: was {}, now {}", difference.what, difference.recorded, difference.now);
}

std::string differences_text(const std::vector<Difference>& differences) {
  std::string text;
  std::vector<std::string> unknown;
  for (const Difference& each : differences) {
    if (each.is_certain) {
      text += row(text.empty() ? "Differs" : "", change_text(each));
    } else {
      unknown.push_back(each.what);
    }
  }
  if (text.empty() && unknown.empty()) return row("Set-up", "The same as in the run.");
  if (unknown.empty()) return text;
  return text + prose_row("Set-up", fmt::format("{}Could not be compared with the run: {}.",
                                                text.empty() ? "No difference was found. " : "",
                                                fmt::join(unknown, ", ")));
}

}  // namespace

std::vector<Finding> findings_of(const std::vector<Replayed>& results, const Catalogue& catalogue) {
  FindingCollector collector;
  for (const Replayed& result : results) {
    std::vector<Kind> counted_kinds;
    for (const Attempt& attempt : result.attempts) {
      const int known = static_cast<int>(counted_kinds.size());
      if (!attempt.diagnosis || index_of(*attempt.diagnosis, counted_kinds) < known) continue;
      collector.add({*attempt.diagnosis, attempt.candidate, 1}, [&] {
        return about(fmt::format("candidate {}", attempt.candidate), *attempt.diagnosis);
      });
      if (result.recurrence && attempt.ran())
        collector.attach(*attempt.diagnosis, *result.recurrence);
    }
  }
  return collector.take(catalogue);
}

Verdict worst_verdict(const std::vector<Replayed>& results) {
  Verdict worst = Verdict::kPassed;
  for (const Replayed& result : results) worst = std::max(worst, result.deciding().verdict);
  return worst;
}

Json replay_json(const std::vector<Replayed>& results, const Catalogue& catalogue) {
  Json report = new_report();
  report["verdict"] = name_of(worst_verdict(results));
  report["findings"] = findings_json(findings_of(results, catalogue));
  report["attempts"] = Json::array();
  report["recurrence"] = Json::array();
  for (const Replayed& result : results) {
    for (const Attempt& attempt : result.attempts)
      report["attempts"].push_back(attempt_json(attempt));
    if (result.recurrence) report["recurrence"].push_back(recurrence_json(*result.recurrence));
  }
  return report;
}

std::string step_text(const Attempt& attempt, Style style) {
  const StepResult& step = attempt.steps.back();
  std::string text;
  if (attempt.steps.size() == 1 || step.step == Step::kConnect) {
    const std::string subject =
        attempt.candidate != 0 ? fmt::format("Candidate {}", attempt.candidate) : "A new candidate";
    const bool follows_build = attempt.steps.size() > 1;
    text = style.strong(fmt::format("{} on {}", follows_build ? "Then" : subject, attempt.where)) +
           "\n";
  }
  return text + fmt::format("  {:<11} {}  {}\n", name_of(step.step),
                            step.ok ? style.good("ok    ") : style.bad("FAILED"),
                            duration(step.seconds));
}

std::string verdict_text(const Attempt& attempt, Style style) {
  std::string text = driver_text(attempt);
  if (!attempt.ran()) return text;
  if (attempt.diagnosis) text += diagnosis_text(*attempt.diagnosis);
  text += prose_row("Device", key_values(attempt.device.json())) +
          row("Built from", attempt.rebuilt_from);
  text += differences_text(attempt.differences);
  for (const std::string& note : attempt.notes) text += prose_row("Note", note);
  return text + verdict_words(attempt, style) + "\n";
}

std::string not_run_text(const Attempt& attempt) {
  const std::string subject =
      attempt.candidate != 0 ? fmt::format("candidate {}: ", attempt.candidate) : "";
  return printable_line(fmt::format("{}: {}{}", name_of(attempt.verdict), subject, attempt.reason));
}

std::string result_line(const Replayed& result, Style style) {
  const Attempt& attempt = result.deciding();
  std::string text = fmt::format("{:>6}  {}", attempt.candidate, verdict_words(attempt, style));
  if (result.recurrence) text += "; " + printable_line(recurrence_text(*result.recurrence));
  if (attempt.ran() && !result.attempts.back().ran()) {
    text +=
        fmt::format("; stopped after {}: {}", counted(std::ssize(result.attempts) - 1, "attempt"),
                    printable_line(result.attempts.back().reason));
  }
  return text + "\n";
}

std::string batch_summary(const std::vector<Replayed>& results, const Catalogue& catalogue,
                          Style style) {
  std::string text;
  for (const Finding& finding : findings_of(results, catalogue))
    text += finding_text(finding, style);
  std::map<Verdict, int> counts;
  std::vector<Difference> differences;
  std::set<std::string> seen;
  for (const Replayed& result : results) {
    ++counts[result.deciding().verdict];
    for (const Attempt& attempt : result.attempts) {
      for (const Difference& each :
           attempt.ran() ? attempt.differences : std::vector<Difference>()) {
        if (differences.size() < 12 && seen.insert(each.what + each.now).second)
          differences.push_back(each);
      }
    }
  }
  text += "\n";
  if (counts.begin()->first != Verdict::kNotRun) text += differences_text(differences);
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [verdict, count] : counts)
    parts.push_back(fmt::format("{} {}", count, name_of(verdict)));
  return text +
         style.strong(fmt::format("{}: {}", counted(std::ssize(results), "candidate"),
                                  fmt::join(parts, ", "))) +
         "\n";
}

}  // namespace tvtriage
